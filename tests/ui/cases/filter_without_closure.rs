include!("../reading.rs");

fn main() {
    pipeline!(readings() | filter(vc > 0))
        .collect()
        .unwrap();
}
