include!("../reading.rs");

fn main() {
    pipeline!(readings() | filter(|r| r.vc))
        .collect()
        .unwrap();
}
