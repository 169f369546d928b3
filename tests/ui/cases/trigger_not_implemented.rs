include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(global) | trigger({ 5_u8 }) | sum(vc))
        .collect()
        .unwrap();
}
