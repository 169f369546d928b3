include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(TumblingEventTimeWindows.of(5s)) | sum(vc))
        .collect()
        .unwrap();
}
