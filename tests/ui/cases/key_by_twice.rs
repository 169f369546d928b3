include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | key_by(ts) | aggregate(Count))
        .collect()
        .unwrap();
}
