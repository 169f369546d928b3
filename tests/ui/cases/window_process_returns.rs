include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | process(|id, window, records, out| records.len()))
        .collect()
        .unwrap();
}
