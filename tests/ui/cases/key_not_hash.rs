include!("../reading.rs");

fn main() {
    #[derive(Clone)]
    struct Region;

    pipeline!([(Region, 1)] | key_by(0) | sum(1))
        .collect()
        .unwrap();
}
