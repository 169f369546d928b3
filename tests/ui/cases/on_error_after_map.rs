include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(|r| r.vc) | on_error(skip))
        .collect()
        .unwrap();
}
