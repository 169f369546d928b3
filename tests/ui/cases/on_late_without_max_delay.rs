include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | on_late(drop) | aggregate(Avg))
        .collect()
        .unwrap();
}
