include!("../reading.rs");

fn main() {
    pipeline!(readings() | flat_map(|r, out| out.collect(r.vc)))
        .collect()
        .unwrap();
}
