include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | reduce(|r| r))
        .collect()
        .unwrap();
}
