include!("../reading.rs");

fn main() {
    pipeline!(readings() | map(std::rc::Rc::new) | key_by(id) | process(|_, _, r, ctx| ctx.emit(r.vc)))
        .collect()
        .unwrap();
}
