//! `.explain()`. `UPDATE_EXPECT=1` writes the expected plans anew.

use expect_test::expect;
use fuseline::prelude::*;

#[derive(Clone, Debug, Event)]
struct Reading {
    id: String,
    #[event(time in ms)]
    ts: i64,
    #[event(value)]
    vc: i32,
}

const NONE: [Reading; 0] = [];

#[test]
fn the_headline() {
    let (source, map) = (NONE, |reading: Reading| reading);
    let plan =
        pipeline!(source | map | key_by(id) | window(tumbling 5s) | aggregate(Avg)).explain();
    expect![[r#"
        1. iterator
             - finite
        2. map | event_time(the marked field)
             - fused into one loop; chunks run on any thread
             - no max_delay: a finite source may be in any order, a live one must be in order
        3. key_by(id) | window(tumbling 5s) | aggregate(Avg)
             - tumbling 5s: a table of keys for each window, fired at the window's end
             - crossing threads: the key, the time and what `Avg` reads (4 bytes)
             - chunks are pre-aggregated while that shrinks them, since no grouping can change the result
             - one partition while a record costs less than moving it, then several by key hash
    "#]].assert_eq(&plan.to_string());
}

#[test]
fn only_the_fields_that_are_read_cross_threads() {
    let plan = pipeline! {
        &NONE
        | event_time(ts in ms, max_delay 1m30s)
        | filter(|r| r.vc > 0)
        | key_by(id)
        | window(sliding 1h every 5m, offset -8h)
        | aggregate(n: Count, mean: Avg(|r| f64::from(r.vc)), high: Max(vc))
        | take(10)
        | print
    };
    expect![[r#"
        1. slice
             - finite
        2. event_time(ts in ms, max_delay 1m30s) | filter(…)
             - fused into one loop; chunks run on any thread
             - the watermark follows the newest time by 1m30s
        3. key_by(id) | window(sliding 1h every 5m, offset -8h) | aggregate(n: Count, mean: Avg(…), high: Max(vc))
             - sliding 1h every 5m: each record goes into one pane of 5m; fired at the window's end
             - crossing threads: the key, the time and what `Avg` reads, `vc` (16 bytes)
             - each key's records are taken in arrival order, since grouping could change the result; each chunk's thread lists them by window and key
             - one partition while a record costs less than moving it, then several by key hash
        4. take(10)
             - counts on the calling thread, then stops the source
        5. print
    "#]].assert_eq(&plan.explain().to_string());
}

#[test]
fn forks_and_joins_as_mermaid() {
    let plan = pipeline! {
        NONE
        | event_time(max_delay 2s)
        | on_error(skip)
        | key_by(id)
        | join(NONE | filter(|r| r.vc < 0) | key_by(|r| &r.id), tumbling 1d, zone "Europe/Berlin")
        | on_late(map(|late| late.left()) | print)
        | print
    };
    expect![[r#"
        flowchart TD
            s0["<b>iterator</b><br>finite"]
            s1["<b>event#95;time(max#95;delay 2s)</b><br>fused into one loop#59; chunks run on any thread<br>the watermark follows the newest time by 2s"]
            s0 --> s1
            s2["<b>on#95;error</b>"]
            s1 --> s2
            s3["<b>skip</b>"]
            s2 --> s3
            s4["<b>iterator</b><br>finite"]
            s5["<b>event#95;time(the marked field) #124; filter(#8230;)</b><br>fused into one loop#59; chunks run on any thread<br>no max#95;delay#58; a finite source may be in any order, a live one must be in order"]
            s4 --> s5
            s6["<b>connect</b><br>reads the input with the lower watermark, the first on a tie"]
            s2 --> s6
            s5 --> s6
            s7["<b>key#95;by(id) and key#95;by(#8230;) #124; join(#8230;, tumbling 1d, zone #34;Europe/Berlin#34;) #124; on#95;late(#8230;)</b><br>tumbling 1d in Europe/Berlin#58; a table of keys for each window, fired at the window#39;s end<br>crossing threads#58; the key, the time and the whole record (48 bytes)<br>each key#39;s records are taken one by one, in arrival order, since grouping could change the result<br>one partition while a record costs less than moving it, then several by key hash"]
            s6 --> s7
            s8["<b>on#95;late</b>"]
            s7 --> s8
            s9["<b>map(#8230;)</b><br>fused into one loop#59; chunks run on any thread"]
            s8 --> s9
            s10["<b>print</b>"]
            s9 --> s10
            s11["<b>print</b>"]
            s8 --> s11
    "#]].assert_eq(&plan.explain().mermaid());
}
