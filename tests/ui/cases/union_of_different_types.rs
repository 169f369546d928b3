include!("../reading.rs");

fn main() {
    pipeline!(readings() | union(["a"]) | key_by(id) | sum(vc))
        .collect()
        .unwrap();
}
