include!("../reading.rs");

fn main() {
    pipeline!(readings() | window(tumbling 5s) | aggregate(Avg))
        .collect()
        .unwrap();
}
