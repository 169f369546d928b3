include!("../reading.rs");

fn main() {
    pipeline!([("a", 1)] | key_by(0) | aggregate(Avg))
        .collect()
        .unwrap();
}
