include!("../reading.rs");

fn main() {
    pipeline!(readings() | write_lines("readings.txt"))
        .run()
        .unwrap();
}
