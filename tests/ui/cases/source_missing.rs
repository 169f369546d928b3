include!("../reading.rs");

fn main() {
    pipeline!(key_by(id) | aggregate(Count))
        .collect()
        .unwrap();
}
