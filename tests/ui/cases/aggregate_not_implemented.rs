include!("../reading.rs");

fn main() {
    struct Mine;
    pipeline!(readings() | key_by(id) | aggregate(Mine))
        .collect()
        .unwrap();
}
