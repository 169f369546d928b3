include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(Count, Avg(vc)))
        .collect()
        .unwrap();
}
