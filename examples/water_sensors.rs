//! Each sensor's average level, in five-second windows of event time.
//!
//! `cargo run --example water_sensors [PATH | - | HOST:PORT]`, with lines like `s1,1000,7`.

mod sensor;

use fuseline::prelude::*;
use sensor::WaterSensor;

const BUNDLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/sensors.txt");

fn main() -> Result<(), fuseline::Error> {
    let from = std::env::args().nth(1).unwrap_or_else(|| BUNDLED.into());
    let source = sensor::rows(&from);
    let map = |(id, ts, vc)| WaterSensor { id, ts, vc };

    let averages = pipeline!(source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg));

    pipeline!(averages | map(|w| format!("{} {} {}", w.key, w.window, w.value)) | print)
        .control(&sensor::finish_on_ctrl_c()?)
        .run()?;
    Ok(())
}
