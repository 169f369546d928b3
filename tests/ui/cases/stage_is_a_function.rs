include!("../reading.rs");

fn main() {
    pipeline!(readings() | normalize | print)
        .run()
        .unwrap();
}
