include!("../reading.rs");

fn main() {
    struct Stats {
        n: u32,
    }
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | aggregate(Stats { n: Count }))
        .collect()
        .unwrap();
}
