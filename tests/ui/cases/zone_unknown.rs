include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 1d, zone "Berlin") | sum(vc))
        .collect()
        .unwrap();
}
