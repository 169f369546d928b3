include!("../reading.rs");

fn main() {
    struct Total(i32);
    pipeline!([Total(1)] | key_by(0) | reduce(|a, b| Total(a.0 + b.0)))
        .collect()
        .unwrap();
}
