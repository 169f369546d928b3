include!("../reading.rs");

fn main() {
    let size = 5_u64;
    pipeline!(readings() | key_by(id) | window(tumbling {size}) | sum(vc))
        .collect()
        .unwrap();
}
