include!("../reading.rs");

fn main() {
    let mut seen = 0;
    pipeline!(readings() | inspect(|_| seen += 1))
        .collect()
        .unwrap();
}
