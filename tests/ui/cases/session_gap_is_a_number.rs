include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(session |r| r.ts) | sum(vc))
        .collect()
        .unwrap();
}
