include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(|r| f64::from(r.vc)) | window(tumbling 5s) | aggregate(Avg))
        .collect()
        .unwrap();
}
