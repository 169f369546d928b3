include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | join(readings() | key_by(vc), tumbling 5s))
        .collect()
        .unwrap();
}
