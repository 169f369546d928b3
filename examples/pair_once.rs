//! Two connected streams: each order is paired with one payment, and the rest are reported.
//!
//! A join would give every pair. Here a record is used up when it finds its partner.

use std::collections::VecDeque;
use std::time::Duration;

use fuseline::prelude::*;

#[derive(Clone, Copy, Event)]
struct Entry {
    invoice: u32,
    #[event(time in s)]
    second: i64,
}

/// One invoice's orders or its payments, oldest first, each with the time at which it gives up.
type Waiting = VecDeque<(Either<Entry, Entry>, Timestamp)>;

const PATIENCE: Duration = Duration::from_secs(60);

fn entries(rows: &[(u32, i64)]) -> impl TimedPipeline<Item = Entry> {
    pipeline!(rows | map(|&(invoice, second)| Entry { invoice, second }) | event_time(max_delay 5s))
}

fn main() -> Result<(), fuseline::Error> {
    let orders = entries(&[(1, 0), (2, 10), (3, 20)]);
    let payments = entries(&[(2, 8), (1, 30), (1, 31), (4, 200)]);
    pipeline! {
        orders
        | key_by(invoice)
        | connect(pipeline!(payments | key_by(invoice)))
        | process(
            |invoice, waiting: &mut Waiting, entry, ctx| {
                match (entry, waiting.front().map(|(first, _)| *first)) {
                    (Either::Left(order), Some(Either::Right(payment)))
                    | (Either::Right(payment), Some(Either::Left(order))) => {
                        waiting.pop_front();
                        ctx.emit(format!("{invoice}: ordered at {}, paid at {}", order.second, payment.second));
                    }
                    _ => {
                        waiting.push_back((entry, ctx.time() + PATIENCE));
                        ctx.set_timer(ctx.time() + PATIENCE);
                    }
                }
            },
            on_timer |invoice, waiting, now, ctx| {
                waiting.retain(|&(entry, until)| {
                    match entry {
                        _ if until > now => return true,
                        Either::Left(order) => ctx.emit(format!("{invoice}: ordered at {}, never paid", order.second)),
                        Either::Right(payment) => ctx.emit(format!("{invoice}: paid at {}, with no order", payment.second)),
                    }
                    false
                });
                if waiting.is_empty() {
                    ctx.clear();
                }
            }
        )
        | print
    }
    .run()?;
    Ok(())
}
