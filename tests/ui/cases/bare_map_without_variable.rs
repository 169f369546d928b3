include!("../reading.rs");

fn main() {
    pipeline!(readings() | map | print)
        .run()
        .unwrap();
}
