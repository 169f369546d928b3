include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | process(|_, total: i32, r, ctx| ctx.emit(total + r.vc)))
        .collect()
        .unwrap();
}
