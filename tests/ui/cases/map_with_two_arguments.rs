include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|id, vc| vc))
        .collect()
        .unwrap();
}
