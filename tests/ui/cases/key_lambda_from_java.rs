include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(r -> r.id) | sum(vc))
        .collect()
        .unwrap();
}
