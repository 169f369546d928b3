//! A job that can be stopped: Ctrl-C suspends it, and after that or `kill -9` it goes on where it was.
//!
//! `cargo run --example resume --features checkpoint INPUT OUTPUT FOLDER`
//!
//! It follows `INPUT` as `tail -f` does. Append lines like `s1,1000,7` to it, and each sensor's
//! five-second averages appear in `OUTPUT`, once each. The checkpoint is kept in `FOLDER`.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use fuseline::prelude::*;

#[derive(serde::Deserialize)]
struct WaterSensor {
    id: String,
    ts: i64,
    vc: i32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let [input, output, folder] = &Vec::from_iter(std::env::args_os().skip(1))[..] else {
        return Err("usage: resume INPUT OUTPUT FOLDER".into());
    };
    let control = Control::new();
    let on_ctrl_c = control.clone();
    ctrlc::set_handler(move || on_ctrl_c.suspend())?;

    let summary = pipeline! {
        read_csv::<WaterSensor>(follow(input)).no_header()
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(tumbling 5s)
        | aggregate(Avg(vc))
        | write_csv(Path::new(output))
    }
    .control(&control)
    .checkpoint(folder, Duration::from_secs(1))
    .run()?;
    println!("{summary}");
    Ok(())
}
