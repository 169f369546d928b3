include!("../reading.rs");

fn main() {
    pipeline!(read_lines("a.txt") | flat_map(|line| line.split(' ')))
        .collect()
        .unwrap();
}
