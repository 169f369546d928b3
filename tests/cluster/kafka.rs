//! A topic's partitions, shared out. The broker is librdkafka's mock cluster, in this process.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use fuseline::prelude::*;
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};

use crate::crash::Row;
use crate::crew::{assert_says, late_rows, together};

const TOPIC: &str = "rows";

fn broker() -> MockCluster<'static, DefaultProducerContext> {
    let broker = MockCluster::new(1).unwrap();
    broker.create_topic(TOPIC, 4, 1).unwrap();
    let brokers = broker.bootstrap_servers();
    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", &brokers)
        .create()
        .unwrap();
    for row in late_rows(6_000) {
        let payload = serde_json::to_vec(&row).unwrap();
        let record = BaseRecord::<(), _>::to(TOPIC).payload(&payload);
        producer
            .send(record.partition(row.vc.rem_euclid(4)))
            .unwrap();
    }
    producer.flush(Duration::from_secs(30)).unwrap();

    broker
}

fn windows(brokers: &str) -> impl Durable<Item = Vec<u64>> + use<> {
    pipeline! {
        read_kafka::<Row>(brokers, TOPIC).stop(Offsets::Latest)
        | event_time(ts in ms, max_delay 1s)
        | key_by(id) | window(tumbling 20s) | on_late(drop) | aggregate(Collect(number))
        | map(|w| w.value)
    }
}

#[test]
fn a_job_cannot_gain_or_lose_its_cluster() {
    let broker = broker();
    let brokers = broker.bootstrap_servers();
    let run = |folder: &Path, is_cluster| {
        let mut outcomes = together(1, |cluster, _| {
            let control = Control::new();
            let job = windows(&brokers)
                .control(&control)
                .checkpoint(folder, Duration::from_secs(60));
            control.suspend();
            if is_cluster {
                job.cluster(cluster).for_each(drop)
            } else {
                job.for_each(drop)
            }
        });
        outcomes.remove(0)
    };
    for (was_cluster, words) in [(false, "gained `.cluster`"), (true, "lost `.cluster`")] {
        let folder = tempfile::tempdir().unwrap();
        assert!(run(folder.path(), was_cluster).unwrap().is_suspended);
        assert_says(&run(folder.path(), !was_cluster), &["cannot resume", words]);
        assert!(run(folder.path(), was_cluster).unwrap().is_suspended);
    }
}

#[test]
fn partitions_are_shared_out_and_dealt_again_after_a_restart() {
    let broker = broker();
    let brokers = broker.bootstrap_servers();
    let job = || windows(&brokers);
    let (folder, results) = (tempfile::tempdir().unwrap(), Mutex::new(Vec::new()));
    let run = |processes, suspends| {
        together(processes, |cluster, _| {
            let control = Control::new();
            let tuning = fuseline::__private::Tuning {
                chunk: Some(20),
                ..Default::default()
            };
            let job = job()
                .tuning(tuning)
                .control(&control)
                .checkpoint(&folder, Duration::from_secs(60));
            let summary = job.cluster(cluster).for_each(|numbers| {
                results.lock().unwrap().push(numbers);
                if suspends {
                    control.suspend();
                }
            });
            summary.unwrap()
        })
    };
    let first = run(2, true);
    assert!(
        first
            .iter()
            .all(|summary| summary.is_suspended && summary.records_in > 0)
    );
    let last = run(3, false);
    assert!(last.iter().all(|summary| summary.records_in > 0));

    let (mut results, mut whole) = (results.into_inner().unwrap(), job().collect().unwrap());
    results.sort();
    whole.sort();
    assert!(results == whole);
}
