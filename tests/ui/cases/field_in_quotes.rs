include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by("id") | sum(vc))
        .collect()
        .unwrap();
}
