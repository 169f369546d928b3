include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id.len()) | sum(vc))
        .collect()
        .unwrap();
}
