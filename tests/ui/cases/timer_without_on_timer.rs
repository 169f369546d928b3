include!("../reading.rs");

fn main() {
    pipeline!(readings() | event_time(max_delay 1s) | key_by(id) | process(|_, _, r, ctx| {
        ctx.set_timer(ctx.time());
        ctx.emit(r);
    }))
        .collect()
        .unwrap();
}
