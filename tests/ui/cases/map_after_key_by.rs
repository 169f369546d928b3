include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | map(|r| r.vc) | aggregate(Count))
        .collect()
        .unwrap();
}
