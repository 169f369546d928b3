include!("../reading.rs");

fn main() {
    pipeline!(read_csv::<Reading>("readings.csv") | map(|r| r.vc))
        .collect()
        .unwrap();
}
