include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| r.vc) filter(|vc| *vc > 0))
        .collect()
        .unwrap();
}
