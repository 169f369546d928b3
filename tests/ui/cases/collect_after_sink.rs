include!("../reading.rs");

fn main() {
    pipeline!(readings() | print)
        .collect()
        .unwrap();
}
