include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(|r| r.id.split('-').next()) | sum(vc))
        .collect()
        .unwrap();
}
