//! Rolling results, timers and `ttl`.

use fuseline::Context;
use fuseline::prelude::*;

use crate::naive::{Command, Stream};
use crate::trial::{GRAIN, Line, Outcome, Reading, check, ms};

#[derive(Default)]
struct Watch {
    records: i64,
    last_timer: Option<i64>,
    repeats: i32,
}

/// Sets timers in the future and the past, cancels some, and re-arms others from their callbacks.
fn watch(state: &mut Watch, record: Option<Reading>, time: i64, watermark: i64) -> Vec<Command> {
    let mut commands = vec![Command::Emit(format!(
        "{time} {watermark} {}",
        state.records
    ))];
    if let Some(Reading { vc, .. }) = record {
        state.records += 1;
        state.repeats = vc;
        let timer = time + i64::from(vc + 2) * 3 * GRAIN;
        commands.extend(
            state
                .last_timer
                .replace(timer)
                .filter(|_| vc % 2 == 0)
                .map(Command::Cancel),
        );
        commands.push(if vc == 1 {
            Command::Clear
        } else {
            Command::Set(timer)
        });
    } else if state.repeats > 0 {
        state.repeats -= 1;
        commands.push(Command::Set(time + (state.records % 4 - 1) * GRAIN));
    }
    commands
}

fn obey(id: u32, state: &mut Watch, record: Option<Reading>, ctx: &mut Context<'_, Line>) {
    for command in watch(
        state,
        record,
        ctx.time().as_millis(),
        ctx.watermark().as_millis(),
    ) {
        match command {
            Command::Emit(text) => ctx.emit((id, text)),
            Command::Set(time) => ctx.set_timer(Timestamp::from_millis(time)),
            Command::Cancel(time) => ctx.cancel_timer(Timestamp::from_millis(time)),
            Command::Clear => ctx.clear(),
        }
    }
}

#[test]
fn timers() {
    check(
        &|t| Stream::timed(&t.left, t.delay).process(None, watch),
        &|t, setting| {
            let pipeline = pipeline! {
                &t.left | event_time(max_delay {ms(t.delay)}) | key_by(id)
                | process(
                    |id, state: &mut Watch, r, ctx| obey(*id, state, Some(*r), ctx),
                    on_timer |id, state, _, ctx| obey(*id, state, None, ctx)
                )
            };
            Outcome::of(setting, pipeline, |line| line)
        },
    );
}

#[test]
fn timers_outlive_a_ttl() {
    check(
        &|t| Stream::timed(&t.left, t.delay).process(Some(t.size), watch),
        &|t, setting| {
            let pipeline = pipeline! {
                &t.left | event_time(max_delay {ms(t.delay)}) | key_by(id, ttl {ms(t.size)})
                | process(
                    |id, state: &mut Watch, r, ctx| obey(*id, state, Some(*r), ctx),
                    on_timer |id, state, _, ctx| obey(*id, state, None, ctx)
                )
            };
            Outcome::of(setting, pipeline, |line| line)
        },
    );
}

#[test]
fn rolling_median_with_a_ttl_and_keys_that_own_memory() {
    let median = |seen: &mut Vec<i32>, record: Option<Reading>, _, _| {
        seen.extend(record.map(|r| r.vc));
        seen.sort_unstable();
        let middle = f64::from(seen[seen.len() / 2] + seen[(seen.len() - 1) / 2]) / 2.0;
        vec![Command::Emit(middle.to_string())]
    };
    check(
        &|t| Stream::timed(&t.left, t.delay).process(Some(t.size), median),
        &|t, setting| {
            let pipeline = pipeline! {
                &t.left | event_time(max_delay {ms(t.delay)})
                | key_by(|r| r.id.to_string(), ttl {ms(t.size)}) | aggregate(Quantile(vc, 0.5))
            };
            Outcome::of(setting, pipeline, |(id, median)| {
                (id.parse().unwrap(), median.to_string())
            })
        },
    );
}
