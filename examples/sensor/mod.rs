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

/// Makes Ctrl-C end the input, so that open windows fire. A socket or stdin cannot be read again, so
/// there is no checkpoint to suspend to; `resume.rs` has one.
pub fn finish_on_ctrl_c() -> Result<Control, fuseline::Error> {
    let control = Control::new();
    let on_ctrl_c = control.clone();
    ctrlc::set_handler(move || on_ctrl_c.finish()).map_err(fuseline::Error::other)?;
    Ok(control)
}

fn split(line: &str) -> Result<(String, i64, i32), Box<dyn Error>> {
    match line.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [id, ts, vc] => Ok((id.into(), ts.parse()?, vc.parse()?)),
        _ => Err("expected id,ts,vc".into()),
    }
}
