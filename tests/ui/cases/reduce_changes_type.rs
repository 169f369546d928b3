include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | reduce(|a, b| a.vc + b.vc))
        .collect()
        .unwrap();
}
