include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | process(|_, _, r, ctx| if r.vc > 0 { ctx.emit(r.vc) } else { ctx.emit(r.id) }))
        .collect()
        .unwrap();
}
