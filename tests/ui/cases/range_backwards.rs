include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | join(readings() | key_by(id), between 5s..=-5s))
        .collect()
        .unwrap();
}
