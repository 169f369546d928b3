include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(ts) | key_by(id) | window(tumbling 5s) | sum(vc))
        .collect()
        .unwrap();
}
