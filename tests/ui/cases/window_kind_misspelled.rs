include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumblng 5s) | sum(vc))
        .collect()
        .unwrap();
}
