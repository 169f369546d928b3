include!("../reading.rs");

fn main() {
    pipeline!(42_u32 | map(|n| n + 1) | print)
        .run()
        .unwrap();
}
