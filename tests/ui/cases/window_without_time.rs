include!("../reading.rs");

fn main() {
    pipeline!([("a", 1)] | key_by(0) | window(tumbling 5s) | sum(1))
        .collect()
        .unwrap();
}
