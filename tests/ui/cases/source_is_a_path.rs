include!("../reading.rs");

fn main() {
    pipeline!("readings.txt" | map(|line| line.len()))
        .collect()
        .unwrap();
}
