include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(session 5s, offset 1s) | sum(vc))
        .collect()
        .unwrap();
}
