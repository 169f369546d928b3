include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|line: String| line.len()) | print)
        .run()
        .unwrap();
}
