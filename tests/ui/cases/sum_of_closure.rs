include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | sum(|r| r.vc))
        .collect()
        .unwrap();
}
