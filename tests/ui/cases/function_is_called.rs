include!("../reading.rs");

fn level(reading: Reading) -> i32 {
    reading.vc
}

fn main() {
    pipeline!(readings() | map(level()) | filter(|level| *level > 0))
        .collect()
        .unwrap();
}
