include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(ts in millis))
        .collect()
        .unwrap();
}
