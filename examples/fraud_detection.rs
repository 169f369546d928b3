//! Keyed state and timers: an alert when a tiny payment is followed, within a minute, by a large one.

use std::time::Duration;

use fuseline::prelude::*;

#[derive(Event)]
struct Payment {
    account: u32,
    #[event(time in s)]
    second: i64,
    cents: u64,
}

const TINY: u64 = 100;
const LARGE: u64 = 50_000;
const MINUTE: Duration = Duration::from_secs(60);

fn main() -> Result<(), fuseline::Error> {
    let payments = [
        (1, 0, 50),
        (2, 5, 90),
        (1, 40, 80_000), // Fraud.
        (3, 45, 20),
        (3, 50, 1_200),
        (3, 55, 70_000), // Another payment came between.
        (2, 90, 60_000), // Too long after.
    ];
    pipeline! {
        payments
        | map(|(account, second, cents)| Payment { account, second, cents })
        | event_time(max_delay 5s)
        // The rule is about the order in which they were made, and not in which they arrive.
        | sort_by_time
        | key_by(account)
        | process(
            |account, suspect_until: &mut Option<Timestamp>, payment, ctx| {
                if let Some(until) = suspect_until.take() {
                    ctx.cancel_timer(until);
                    if payment.cents >= LARGE && ctx.time() <= until {
                        ctx.emit(format!("account {account}: {} cents at {}", payment.cents, ctx.time()));
                    }
                }
                if payment.cents < TINY {
                    ctx.set_timer(*suspect_until.insert(ctx.time() + MINUTE));
                } else {
                    ctx.clear();
                }
            },
            on_timer |_, _, _, ctx| ctx.clear()
        )
        | print
    }
    .run()?;
    Ok(())
}
