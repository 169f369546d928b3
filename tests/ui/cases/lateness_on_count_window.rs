include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(max_delay 1s) | key_by(id) | window(count 3) | allowed_lateness(1s) | sum(vc))
        .collect()
        .unwrap();
}
