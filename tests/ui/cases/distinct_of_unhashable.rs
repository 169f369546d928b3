include!("../reading.rs");

fn main() {
    #[derive(Clone)]
    struct Shape;
    pipeline!([("a", Shape)] | key_by(0) | aggregate(CountDistinct(1)))
        .collect()
        .unwrap();
}
