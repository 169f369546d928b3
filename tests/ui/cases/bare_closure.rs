include!("../reading.rs");

fn main() {
    pipeline!(readings() | |r| r.vc)
        .collect()
        .unwrap();
}
