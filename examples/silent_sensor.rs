//! An alert when a sensor has sent nothing for five seconds of event time.
//!
//! `cargo run --example silent_sensor [PATH | - | HOST:PORT]`, with lines like `s1,1000,7`.

mod sensor;

use std::time::Duration;

use fuseline::prelude::*;
use sensor::WaterSensor;

const BUNDLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/sensors.txt");
const SILENCE: Duration = Duration::from_secs(5);

fn main() -> Result<(), fuseline::Error> {
    let from = std::env::args().nth(1).unwrap_or_else(|| BUNDLED.into());
    pipeline! {
        sensor::rows(&from)
        | map(|(id, ts, vc)| WaterSensor { id, ts, vc })
        | event_time(max_delay 0s)
        | key_by(id)
        | process(
            |id, newest: &mut Option<Timestamp>, _, ctx| {
                if let Some(time) = *newest {
                    ctx.cancel_timer(time + SILENCE);
                    // No other sensor has moved the watermark past the timer in the meantime.
                    if ctx.time() > time + SILENCE {
                        ctx.emit(format!("{id} fell silent at {time}"));
                    }
                }
                let time = newest.map_or(ctx.time(), |time| time.max(ctx.time()));
                ctx.set_timer(*newest.insert(time) + SILENCE);
            },
            on_timer |id, _, time, ctx| {
                // The end of the input fires every timer, and is no sensor's fault.
                if !ctx.is_ending() {
                    ctx.emit(format!("{id} fell silent at {}", time - SILENCE));
                }
                ctx.clear();
            }
        )
        | print
    }
    .control(&sensor::finish_on_ctrl_c()?)
    .run()?;
    Ok(())
}
