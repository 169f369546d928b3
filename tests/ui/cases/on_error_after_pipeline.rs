include!("../reading.rs");

fn main() {
    let inner = pipeline!(readings() | map(|r| r.vc));
    pipeline!(inner | on_error(skip))
        .collect()
        .unwrap();
}
