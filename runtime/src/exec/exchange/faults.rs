//! What to tell the user when an operator cannot go on.

use crate::exec::Timing;
use crate::operator::Fault;
use crate::time::Spelled;
use crate::{Error, ErrorKind, Timestamp};

fn of_key(key: Option<String>) -> String {
    key.map(|key| format!(" with key {key}"))
        .unwrap_or_default()
}

pub(super) fn error(
    fault: Fault,
    key: Option<String>,
    watermark: Timestamp,
    timing: Timing,
) -> Error {
    match fault {
        Fault::Late(time) => late_error(key, time, watermark, timing),
        Fault::Overflow(overflow, window) => {
            let window = window
                .map(|window| format!(" in the window {window}"))
                .unwrap_or_default();
            Error::new(
                ErrorKind::Overflow,
                format_args!(
                    "the sum of the records{}{window} overflows `{}`",
                    of_key(key),
                    overflow.0
                ),
            )
            .with_mend("use a wider type, or a float")
        }
        Fault::ZeroGap => Error::new(
            ErrorKind::BadRow,
            format_args!("the record{} has a session gap of zero", of_key(key)),
        )
        .with_mend("return a positive duration"),
    }
}

pub(in crate::exec) fn late_error(
    key: Option<String>,
    time: Timestamp,
    watermark: Timestamp,
    timing: Timing,
) -> Error {
    let max_delay = if let Timing::Event(Some(max_delay)) = timing {
        max_delay
    } else {
        std::time::Duration::ZERO
    };
    let behind = Spelled(
        watermark
            .plus(1)
            .duration_since(time)
            .saturating_add(max_delay),
    );
    let message = format_args!(
        "the record{} at {time} is late, {behind} behind the newest",
        of_key(key)
    );
    Error::new(ErrorKind::Late, message).with_mend(format_args!(
        "`max_delay {behind}` in `event_time` would have been enough, or add `on_late(drop)` or `on_late(branch)`"
    ))
}
