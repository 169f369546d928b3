include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(global) | aggregate(Count))
        .collect()
        .unwrap();
}
