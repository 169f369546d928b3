include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| r.))
        .collect()
        .unwrap();
}
