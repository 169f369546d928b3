//! Kafka across restarts, on librdkafka's mock cluster.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use fuseline::__private::Tuning;
use fuseline::prelude::*;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::SELDOM;
use crate::crash::{Row, rows};

const TOPIC: &str = "rows";
const GROUP: &str = "watchers";
const PARTITIONS: i32 = 3;

fn cluster() -> (MockCluster<'static, DefaultProducerContext>, String) {
    let cluster = MockCluster::new(1).unwrap();
    for topic in [TOPIC, "copies"] {
        cluster.create_topic(topic, PARTITIONS, 1).unwrap();
    }
    let brokers = cluster.bootstrap_servers();
    (cluster, brokers)
}

fn produce(brokers: &str, rows: &[Row]) {
    let topic = write_kafka(brokers, TOPIC).key(|row: &Row| row.number);
    pipeline!(rows.to_vec() | sink(topic)).run().unwrap();
}

/// The sum of the group's committed offsets.
fn committed(brokers: &str) -> i64 {
    let mut config = ClientConfig::new();
    let consumer: BaseConsumer = config
        .set("bootstrap.servers", brokers)
        .set("group.id", GROUP)
        .create()
        .unwrap();
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range(TOPIC, 0, PARTITIONS - 1);
    let offsets = consumer
        .committed_offsets(partitions, Duration::from_secs(30))
        .unwrap();
    let count = |offset| {
        if let Offset::Offset(count) = offset {
            count
        } else {
            0
        }
    };
    offsets
        .elements()
        .iter()
        .map(|partition| count(partition.offset()))
        .sum()
}

#[test]
fn offsets_are_committed_only_with_a_checkpoint() {
    let ((_cluster, brokers), folder, rows) =
        (cluster(), tempfile::tempdir().unwrap(), rows(1, 90, 4));
    let topic = || read_kafka::<Row>(&brokers, TOPIC).set("group.id", GROUP);
    produce(&brokers, &rows[..60]);
    assert_eq!(
        pipeline!(topic().stop(Offsets::Latest))
            .collect()
            .unwrap()
            .len(),
        60
    );
    assert_eq!(committed(&brokers), 0);

    let mut numbers = Vec::new();
    for (before, after) in [(0, 60), (60, 90)] {
        let control = Control::new();
        let job = pipeline!(topic())
            .control(&control)
            .checkpoint(&folder, SELDOM);
        let while_running = thread::scope(|scope| {
            scope.spawn(|| job.for_each(|row| numbers.push(row.number)).unwrap());
            control.wait_until(|status| status.summary.records_in >= after);
            let while_running = committed(&brokers);
            control.suspend();
            while_running
        });
        assert_eq!((while_running, committed(&brokers)), (before, after as i64));
        produce(&brokers, &rows[after as usize..]);
    }
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..90));
}

#[test]
fn files_get_each_result_once_and_a_topic_at_least_once() {
    let (_cluster, brokers) = cluster();
    produce(&brokers, &rows(1, 600, 4));
    let run = |folder: &Path, bad| {
        let job = pipeline! {
            read_kafka::<Row>(&brokers, TOPIC).stop(Offsets::Latest)
            | event_time(ts in ms, max_delay 3s)
            | try_map(|row| if row.number == bad { Err("a crash") } else { Ok(row) })
            | tee(map(|row| row.number) | write_kafka(&brokers, "copies"))
            | key_by(id) | window(tumbling 5s) | aggregate(Sum(vc)) | write_csv(folder.join("sums.csv"))
        };
        let small_chunks = Tuning {
            chunk: Some(16),
            ..Tuning::default()
        };
        job.tuning(small_chunks)
            .checkpoint(folder.join("state"), Duration::ZERO)
            .run()
    };
    let [broken, unbroken] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    assert!(run(broken.path(), 200).is_err() && run(broken.path(), 450).is_err());
    // Row 100 is not read again.
    let summary = run(broken.path(), 100).unwrap();
    let copies = pipeline!(read_kafka::<u64>(&brokers, "copies").stop(Offsets::Latest)).collect();
    assert!(BTreeSet::from_iter(copies.unwrap()).into_iter().eq(0..600));

    assert_eq!(run(unbroken.path(), u64::MAX).unwrap(), summary);
    let [broken, unbroken] =
        [broken, unbroken].map(|folder| fs::read(folder.path().join("sums.csv")).unwrap());
    assert_eq!(broken, unbroken);
}
