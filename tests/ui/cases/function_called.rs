include!("../reading.rs");

fn main() {
    fn level(reading: Reading) -> i32 { reading.vc }
    pipeline!(readings() | map(level()))
        .collect()
        .unwrap();
}
