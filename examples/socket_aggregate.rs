//! An aggregate of your own with a window function, in five-second windows of processing time.
//!
//! Start `nc -lk 127.0.0.1 7777`, run `cargo run --example socket_aggregate [HOST:PORT]`, and type
//! lines like `s1,1000,7` into `nc`.

mod sensor;

use fuseline::prelude::*;
use sensor::WaterSensor;

/// It has the name of the prelude's `Avg`, and wins.
struct Avg;

impl Aggregate<WaterSensor> for Avg {
    type Acc = (i64, u64);
    type Output = f64;

    fn create(&self) -> (i64, u64) {
        (0, 0)
    }

    fn add(&self, (sum, count): &mut (i64, u64), sensor: &WaterSensor) {
        *sum += i64::from(sensor.vc);
        *count += 1;
    }

    fn result(&self, &(sum, count): &(i64, u64)) -> f64 {
        sum as f64 / count as f64
    }
}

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
        | aggregate(Avg, |id, window, average, out| {
            out.emit(format!("{} {} {id} {average}", window.start, window.end));
        })
        | print
    }
    .control(&sensor::finish_on_ctrl_c()?)
    .run()?;
    Ok(())
}
