include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | Avg(vc))
        .collect()
        .unwrap();
}
