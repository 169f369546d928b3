//! The benchmark's `csv` job on a cluster: `cluster FILE INDEX ADDRESS...`, once for each address.
//!
//! `FILE` has the columns `id`, `ts` and `vc`. With nothing after it, the job runs without a cluster.
//! Every process has one thread. Unless all are on loopback, set `CLUSTER_SECRET`.

use std::env;
use std::time::Instant;

use compact_str::CompactString;
use fuseline::Error;
use fuseline::prelude::*;

#[derive(serde::Deserialize)]
struct Reading {
    id: CompactString,
    ts: i64,
    vc: i32,
}

/// How many averages there are, and their sum.
fn tally(averages: impl Pipeline<Item = f64>) -> Result<(u64, f64), Error> {
    let merge = |a: (u64, f64), b: (u64, f64)| (a.0 + b.0, a.1 + b.1);
    let add = |so_far, average| merge(so_far, (1, average));
    averages.threads(1).fold(|| (0, 0.0), add, merge)
}

fn main() -> Result<(), Error> {
    let usage = || Error::other("usage: cluster FILE [INDEX ADDRESS...]");
    let (mut args, started) = (env::args().skip(1), Instant::now());
    let averages = pipeline! {
        read_csv::<Reading>(args.next().ok_or_else(usage)?)
        | event_time(ts in ms, max_delay 1s)
        | key_by(id)
        | window(tumbling 5s)
        | aggregate(Avg(vc))
        | map(|w| w.value)
    };
    let (count, sum) = match args.next() {
        None => tally(averages)?,
        Some(index) => {
            let cluster = Cluster::new(args, index.parse().map_err(|_| usage())?);
            let secret = env::var("CLUSTER_SECRET").unwrap_or_default();
            tally(averages.cluster(cluster.secret(secret)))?
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    println!("{count} averages that add up to {sum:.3}, in {seconds:.3} s");
    Ok(())
}
