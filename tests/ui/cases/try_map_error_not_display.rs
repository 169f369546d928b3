include!("../reading.rs");

fn main() {
    pipeline!(readings() | try_map(|r| u8::try_from(r.vc).map_err(|_| ())))
        .collect()
        .unwrap();
}
