//! Each sensor's total level, in five-second windows of processing time.
//!
//! Start `nc -lk 127.0.0.1 7777`, run `cargo run --example socket_reduce [HOST:PORT]`, and type lines
//! like `s1,1000,7` into `nc`. A result appears when its window ends, even if no further line comes.

mod sensor;

use fuseline::prelude::*;
use sensor::WaterSensor;

fn main() -> Result<(), fuseline::Error> {
    let address = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "127.0.0.1:7777".into());
    pipeline! {
        sensor::rows(&address)
        | map(|(id, ts, vc)| WaterSensor { id, ts, vc })
        | processing_time
        | key_by(id)
        | window(tumbling 5s)
        | reduce(|total, next| WaterSensor { vc: total.vc.saturating_add(next.vc), ..next })
        | map(|w| w.value)
        | print
    }
    .control(&sensor::finish_on_ctrl_c()?)
    .run()?;
    Ok(())
}
