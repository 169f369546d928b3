include!("../reading.rs");

fn main() {
    pipeline!([("a", 1)] | event_time(max_delay 1s) | key_by(0) | window(tumbling 5s) | sum(1))
        .collect()
        .unwrap();
}
