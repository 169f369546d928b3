include!("../reading.rs");

fn main() {
    pipeline!(readings() | fliter(|r| r.vc > 0))
        .collect()
        .unwrap();
}
