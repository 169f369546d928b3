include!("../reading.rs");

fn main() {
    pipeline!([1, 2] | map(|n: i32| n) | filter(|n| n > 1))
        .collect()
        .unwrap();
}
