include!("../reading.rs");

fn main() {
    struct Opaque;
    pipeline!([Opaque] | print)
        .run()
        .unwrap();
}
