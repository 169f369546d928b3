include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5sec) | sum(vc))
        .collect()
        .unwrap();
}
