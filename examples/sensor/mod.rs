//! The record that the sensor examples share, and how they read it.

use std::error::Error;

use fuseline::prelude::*;

#[derive(Clone, Debug, Event)]
pub struct WaterSensor {
    pub id: String,
    #[event(time in ms)]
    pub ts: i64,
    #[event(value)]
    pub vc: i32,
}

/// The three fields of each line like `s1,1000,7`, from a file, `-` for stdin, or `host:port`.
pub fn rows(from: &str) -> impl Pipeline<Item = (String, i64, i32)> {
    let lines = match from.rsplit_once(':') {
        Some((_, port)) if port.parse::<u16>().is_ok() => socket(from),
        _ if from == "-" => stdin(),
        _ => read_lines(from),
    };
    pipeline!(lines | filter(|line| !line.trim().is_empty()) | try_map(|line| split(&line)))
}

fn split(line: &str) -> Result<(String, i64, i32), Box<dyn Error>> {
    match line.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [id, ts, vc] => Ok((id.into(), ts.parse()?, vc.parse()?)),
        _ => Err("expected id,ts,vc".into()),
    }
}
