include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 1h, zone "Europe/Berlin") | sum(vc))
        .collect()
        .unwrap();
}
