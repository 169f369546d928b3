include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5M) | sum(vc))
        .collect()
        .unwrap();
}
