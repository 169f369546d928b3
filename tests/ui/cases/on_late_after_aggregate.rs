include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | aggregate(Avg) | on_late(drop))
        .collect()
        .unwrap();
}
