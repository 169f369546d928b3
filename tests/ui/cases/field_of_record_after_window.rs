include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | aggregate(Avg) | key_by(id) | aggregate(Count))
        .collect()
        .unwrap();
}
