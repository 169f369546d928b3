include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(max_delay 1s) | key_by(id) | on_late(drop) | window(tumbling 5s) | sum(vc))
        .collect()
        .unwrap();
}
