include!("../reading.rs");

fn main() {
    pipeline!(readings() | aggregate(Avg))
        .collect()
        .unwrap();
}
