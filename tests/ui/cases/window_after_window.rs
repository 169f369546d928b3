include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | window(tumbling 1m) | sum(vc))
        .collect()
        .unwrap();
}
