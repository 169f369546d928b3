include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling Time.seconds(5)) | sum(vc))
        .collect()
        .unwrap();
}
