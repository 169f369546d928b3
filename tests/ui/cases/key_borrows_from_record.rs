include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(|r| (&r.id, r.vc)) | sum(vc))
        .collect()
        .unwrap();
}
