include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | join(tumbling 5s))
        .collect()
        .unwrap();
}
