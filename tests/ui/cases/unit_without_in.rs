include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(ts ms))
        .collect()
        .unwrap();
}
