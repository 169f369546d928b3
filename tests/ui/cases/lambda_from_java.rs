include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(r -> r.vc))
        .collect()
        .unwrap();
}
