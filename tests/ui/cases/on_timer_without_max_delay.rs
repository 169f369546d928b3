include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(ts in ms) | key_by(id) | process(
        |_, _, _, ctx| ctx.set_timer(ctx.time()),
        on_timer |id, _, _, ctx| ctx.emit(id.clone())
    ))
        .collect()
        .unwrap();
}
