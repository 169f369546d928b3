include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | event_time(ts in ms) | window(tumbling 5s) | sum(vc))
        .collect()
        .unwrap();
}
