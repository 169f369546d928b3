include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(sliding 1m, 10s) | sum(vc))
        .collect()
        .unwrap();
}
