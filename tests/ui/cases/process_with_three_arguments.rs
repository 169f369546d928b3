include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | process(|id, r, ctx| ctx.emit(r)))
        .collect()
        .unwrap();
}
