include!("../reading.rs");

fn main() {
    pipeline!(readings() | take(2.5))
        .collect()
        .unwrap();
}
