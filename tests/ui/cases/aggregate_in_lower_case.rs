include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(avg(vc)))
        .collect()
        .unwrap();
}
