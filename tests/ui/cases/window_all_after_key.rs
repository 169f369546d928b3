include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window_all(tumbling 5s) | aggregate(Avg))
        .collect()
        .unwrap();
}
