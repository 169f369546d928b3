include!("../reading.rs");

fn main() {
    let last = std::cell::Cell::new(0);
    pipeline!(readings() | inspect(|r| last.set(r.vc)) | key_by(id) | sum(vc))
        .collect()
        .unwrap();
}
