include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(Percentile(vc, 95)))
        .collect()
        .unwrap();
}
