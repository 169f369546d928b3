include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | on_late(skip) | aggregate(Avg))
        .collect()
        .unwrap();
}
