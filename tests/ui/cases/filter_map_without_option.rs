include!("../reading.rs");

fn main() {
    pipeline!(readings() | filter_map(|r| r.vc) | print)
        .run()
        .unwrap();
}
