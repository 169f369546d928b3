include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(Average(vc)))
        .collect()
        .unwrap();
}
