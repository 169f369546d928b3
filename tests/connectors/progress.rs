//! What the progress bar is told. It is drawn only on a terminal, which a test does not have.

use std::sync::mpsc;

use fuseline::prelude::*;
use fuseline::source::{Next, SourceContext};
use fuseline::{Error, Source};

/// Reports how much its source says is left, each time that it is read.
struct Gauged<S>(S, mpsc::Sender<u64>);

impl<S: Source> Source for Gauged<S> {
    type Item = S::Item;
    type Chunk = S::Chunk;

    const HAS_LANES: bool = S::HAS_LANES;

    fn open_lanes(&mut self) -> Result<Vec<String>, Error> {
        self.0.open_lanes()
    }

    fn is_live(&self) -> bool {
        self.0.is_live()
    }

    fn next_chunk(&mut self, cx: &mut SourceContext<'_>) -> Result<Next<S::Chunk>, Error> {
        let next = self.0.next_chunk(cx)?;
        self.1
            .send(self.0.remaining().expect("it knows its size"))
            .unwrap();
        Ok(next)
    }
}

fn counts_down(source: impl Source<Item = u32>, count: u32) {
    let (gauge, readings) = mpsc::channel();
    let numbers = pipeline!(Gauged(source, gauge))
        .progress()
        .collect()
        .unwrap();
    assert!(numbers.into_iter().eq(0..count));
    let left: Vec<_> = readings.try_iter().collect();
    assert!(
        left[0] > 0 && left.ends_with(&[0]) && left.is_sorted_by(|a, b| a >= b),
        "{left:?}"
    );
}

#[test]
fn parquet_files_count_down_to_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for (name, numbers) in [("a", 0..10), ("b", 10..900)] {
        pipeline!(numbers | write_parquet(folder.path().join(name)))
            .progress()
            .run()
            .unwrap();
    }
    counts_down(read_parquet(folder.path().join("*")), 900);
}

#[test]
fn a_topic_with_a_stop_counts_down_to_nothing() {
    let cluster = rdkafka::mocking::MockCluster::new(1).unwrap();
    cluster.create_topic("numbers", 1, 1).unwrap();
    let brokers = cluster.bootstrap_servers();
    pipeline!(0..900 | write_kafka(&brokers, "numbers"))
        .run()
        .unwrap();
    counts_down(read_kafka(&brokers, "numbers").stop(Offsets::Latest), 900);
}
