include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(name) | window(tumbling 5s) | aggregate(Avg))
        .collect()
        .unwrap();
}
