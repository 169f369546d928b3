include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | filter(|r| r.vc > 0) | aggregate(Avg))
        .collect()
        .unwrap();
}
