include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | join(readings(), tumbling 5s))
        .collect()
        .unwrap();
}
