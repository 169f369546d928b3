include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by() | window(tumbling 5s) | aggregate(Avg) | map(|w| w.key.len()))
        .collect()
        .unwrap();
}
