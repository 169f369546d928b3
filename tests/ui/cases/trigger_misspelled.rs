include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(max_delay 1s) | key_by(id) | window(tumbling 5s) | trigger(evry 1s) | sum(vc))
        .collect()
        .unwrap();
}
