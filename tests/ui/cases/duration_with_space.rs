include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5 minutes) | sum(vc))
        .collect()
        .unwrap();
}
