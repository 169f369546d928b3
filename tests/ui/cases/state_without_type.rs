include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | process(|_, seen, r, ctx| if seen.insert(r.vc) { ctx.emit(r) }))
        .collect()
        .unwrap();
}
