include!("../reading.rs");

fn main() {
    pipeline!(readings() | tee(map(|r| r.vc)))
        .collect()
        .unwrap();
}
