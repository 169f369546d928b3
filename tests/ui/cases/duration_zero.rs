include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 0s) | sum(vc))
        .collect()
        .unwrap();
}
