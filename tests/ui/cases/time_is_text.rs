include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(id in ms))
        .collect()
        .unwrap();
}
