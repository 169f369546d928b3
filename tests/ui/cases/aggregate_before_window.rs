include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(Avg) | window(tumbling 5s))
        .collect()
        .unwrap();
}
