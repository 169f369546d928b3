include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| r.vc) | write_csv)
        .collect()
        .unwrap();
}
