include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(vc))
        .collect()
        .unwrap();
}
