include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(async |r| r.vc))
        .collect()
        .unwrap();
}
