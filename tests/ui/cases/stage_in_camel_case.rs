include!("../reading.rs");

fn main() {
    pipeline!(readings() | keyBy(id) | aggregate(Count))
        .collect()
        .unwrap();
}
