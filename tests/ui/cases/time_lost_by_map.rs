include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| (r.id, r.vc)) | key_by(0) | window(tumbling 5s) | sum(1))
        .collect()
        .unwrap();
}
