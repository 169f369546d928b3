include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id).aggregate(Count))
        .collect()
        .unwrap();
}
