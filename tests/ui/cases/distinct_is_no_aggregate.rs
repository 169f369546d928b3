include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(n: Count, levels: Distinct(vc)))
        .collect()
        .unwrap();
}
