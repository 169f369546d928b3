include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | aggregate(Quantile(vc)))
        .collect()
        .unwrap();
}
