include!("../reading.rs");

fn main() {
    struct Seen;
    pipeline!(readings() | key_by(id) | process(|_, _: &mut Seen, r, ctx| ctx.emit(r)))
        .collect()
        .unwrap();
}
