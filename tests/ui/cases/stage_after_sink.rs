include!("../reading.rs");

fn main() {
    pipeline!(readings() | print | map(|r| r.vc))
        .collect()
        .unwrap();
}
