include!("../reading.rs");

fn main() {
    pipeline!([("a", 1)] | key_by(f0) | sum(1))
        .collect()
        .unwrap();
}
