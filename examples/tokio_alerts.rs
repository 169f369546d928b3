//! A pipeline between two tokio tasks: one sends sensor readings, the other awaits each window's peak.
//!
//! `cargo run --example tokio_alerts --features async`

use std::time::Duration;

use fuseline::prelude::*;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

struct Reading {
    sensor: &'static str,
    second: i64,
    level: i64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), fuseline::Error> {
    // When the pipeline is behind, the channel fills and `send` waits.
    let (sender, mut receiver) = mpsc::channel(16);
    tokio::spawn(async move {
        for second in 0..15 {
            for (sensor, level) in [("weir", 20 + second), ("lock", 40 - second)] {
                if sender
                    .send(Reading {
                        sensor,
                        second,
                        level,
                    })
                    .await
                    .is_err()
                {
                    return;
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    });
    let readings = stream::poll_fn(move |task| receiver.poll_recv(task));

    let mut peaks = pipeline! {
        readings
        | event_time(second in s)
        | key_by(sensor)
        | window(tumbling 5s)
        | aggregate(Max(level))
        | filter(|peak| peak.value > 30)
    }
    .stream();

    while let Some(peak) = peaks.next().await {
        let peak = peak?;
        println!("{} reached {} in {}", peak.key, peak.value, peak.window);
    }
    Ok(())
}
