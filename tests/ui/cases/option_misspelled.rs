include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(ts in ms, maxDelay 2s))
        .collect()
        .unwrap();
}
