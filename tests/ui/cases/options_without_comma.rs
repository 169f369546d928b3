include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(ts in ms max_delay 2s))
        .collect()
        .unwrap();
}
