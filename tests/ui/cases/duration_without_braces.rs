include!("../reading.rs");

fn main() {
    let size = std::time::Duration::from_secs(5);
    pipeline!(readings() | key_by(id) | window(tumbling size) | sum(vc))
        .collect()
        .unwrap();
}
