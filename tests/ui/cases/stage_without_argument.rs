include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window | aggregate(Count))
        .collect()
        .unwrap();
}
