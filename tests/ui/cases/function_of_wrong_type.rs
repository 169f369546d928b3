include!("../reading.rs");

fn main() {
    let parse = |line: String| (line, 1);
    pipeline!(readings() | map(parse) | key_by(0) | sum(1))
        .collect()
        .unwrap();
}
