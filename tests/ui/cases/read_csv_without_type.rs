include!("../reading.rs");

fn main() {
    pipeline!(read_csv("readings.csv") | key_by(id) | aggregate(Count))
        .collect()
        .unwrap();
}
