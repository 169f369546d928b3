//! A window after a window: the three most visited pages of each minute.

use fuseline::prelude::*;

fn main() -> Result<(), fuseline::Error> {
    let visits = [
        ("/home", 1),
        ("/docs", 5),
        ("/home", 9),
        ("/blog", 20),
        ("/docs", 31),
        ("/home", 47),
        ("/jobs", 52),
        ("/blog", 61),
        ("/jobs", 58),
        ("/blog", 75),
        ("/home", 110),
    ];
    pipeline! {
        visits
        | event_time(1 in s, max_delay 5s)
        | key_by(0)
        | window(tumbling 1m)
        | aggregate(Count)
        // A window's results have the time of its last instant, so each minute's land together.
        | window_all(tumbling 1m)
        | aggregate(TopN(value, 3), |_, minute, top, out| {
            for (rank, page) in (1..).zip(top) {
                out.emit(format!("{} #{rank} {} {}", minute.start, page.key, page.value));
            }
        })
        | print
    }
    .run()?;
    Ok(())
}
