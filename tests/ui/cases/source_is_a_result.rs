include!("../reading.rs");

fn main() {
    pipeline!(std::fs::File::open("a.txt") | map(|line| line.len()))
        .collect()
        .unwrap();
}
