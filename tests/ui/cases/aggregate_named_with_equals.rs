include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | aggregate(n = Count, mean = Avg(vc)))
        .collect()
        .unwrap();
}
