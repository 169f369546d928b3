include!("../reading.rs");

fn main() {
    pipeline!(readings() | flat_map(|r| r.vc) | map(|n| n + 1))
        .collect()
        .unwrap();
}
