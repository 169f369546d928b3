include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s, max_delay 2s) | sum(vc))
        .collect()
        .unwrap();
}
