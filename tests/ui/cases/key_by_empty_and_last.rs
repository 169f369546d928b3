include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by())
        .collect()
        .unwrap();
}
