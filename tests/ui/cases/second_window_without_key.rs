include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | aggregate(Avg) | window(tumbling 1m) | aggregate(Count))
        .collect()
        .unwrap();
}
