include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(5s) | sum(vc))
        .collect()
        .unwrap();
}
