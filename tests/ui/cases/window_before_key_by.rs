include!("../reading.rs");

fn main() {
    pipeline!(readings() | window(tumbling 5s) | key_by(id) | sum(vc))
        .collect()
        .unwrap();
}
