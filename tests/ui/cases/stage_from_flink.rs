include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | timeWindow(5s) | aggregate(Avg))
        .collect()
        .unwrap();
}
