include!("../reading.rs");

fn main() {
    pipeline!(readings() | key_by(id) | window(tumbling 5s) | process(|id, seen: &mut u8, r, ctx| ctx.emit(r)))
        .collect()
        .unwrap();
}
