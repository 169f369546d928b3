include!("../reading.rs");

fn main() {
    pipeline!(readings() | filter(r => r.vc > 0))
        .collect()
        .unwrap();
}
