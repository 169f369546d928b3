//! Kafka, against librdkafka's mock cluster, which runs in this process on loopback.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fuseline::prelude::*;
use fuseline::source::KafkaMessage;
use fuseline::{BadRow, ErrorKind};
use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde::{Deserialize, Serialize};

use crate::assert_says;

const TOPIC: &str = "readings";
const BRIEF: Duration = Duration::from_millis(1_500);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Reading {
    id: u32,
    ts: i64,
}

fn cluster(partitions: i32) -> (MockCluster<'static, DefaultProducerContext>, String) {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic(TOPIC, partitions, 1).unwrap();
    let brokers = cluster.bootstrap_servers();
    (cluster, brokers)
}

/// Writes to one partition without Fuseline. An empty payload is a tombstone.
fn produce(brokers: &str, partition: i32, payloads: impl IntoIterator<Item: AsRef<[u8]>>) {
    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .create()
        .unwrap();
    for payload in payloads {
        let payload = Some(payload.as_ref()).filter(|payload| !payload.is_empty());
        let record = BaseRecord::<(), _> {
            payload,
            ..BaseRecord::to(TOPIC).partition(partition)
        };
        producer.send(record).unwrap();
    }
    producer.flush(Duration::from_secs(30)).unwrap();
}

fn at(times: impl IntoIterator<Item = i64>) -> impl Iterator<Item = String> {
    times
        .into_iter()
        .map(|ts| format!(r#"{{"id":1,"ts":{ts}}}"#))
}

/// Writes keyed readings through a queue that is far too small for them, and reads them back.
fn round_trip(brokers: &str, topic: &str) {
    let readings: Vec<_> = (0..3_000)
        .map(|ts| Reading {
            id: ts as u32 % 7,
            ts,
        })
        .collect();
    let all = || {
        pipeline!(read_kafka(brokers, topic).messages().stop(Offsets::Latest))
            .collect()
            .unwrap()
    };
    assert_eq!(all(), [], "the topic must be empty");

    let sink = write_kafka(brokers, topic)
        .key(|reading: &Reading| reading.id)
        .set("queue.buffering.max.messages", "100");
    pipeline!(readings.clone() | sink(sink)).run().unwrap();

    let messages = all();
    assert_eq!(messages.len(), readings.len());
    for id in 0..7 {
        let own: Vec<_> = messages
            .iter()
            .filter(|message| message.key == Some(id.to_string().into()))
            .collect();
        assert!(
            own.iter()
                .all(|message| message.partition == own[0].partition)
        );
        let written = readings.iter().filter(|reading| reading.id == id);
        let written =
            written.map(|reading| format!(r#"{{"id":{id},"ts":{}}}"#, reading.ts).into_bytes());
        assert!(
            own.iter()
                .map(|message| message.payload.clone().unwrap())
                .eq(written)
        );
    }

    let counts = pipeline! {
        read_kafka::<Reading>(brokers, topic).stop(Offsets::Latest)
        | event_time(ts in ms)
        | window_all(tumbling 1s)
        | aggregate(Count)
        | map(|window| window.value)
    };
    assert_eq!(counts.collect().unwrap(), [1_000; 3]);
}

#[test]
fn what_is_written_is_read_back_in_each_keys_order() {
    let (_cluster, brokers) = cluster(3);
    round_trip(&brokers, TOPIC);
}

#[test]
#[ignore = "needs a broker at FUSELINE_KAFKA with an empty topic `fuseline-test`"]
fn a_real_broker_agrees() {
    let (brokers, topic) = (
        &*std::env::var("FUSELINE_KAFKA").expect("the broker's address"),
        "fuseline-test",
    );
    round_trip(brokers, topic);

    // The mock cannot look up a time.
    thread::sleep(Duration::from_millis(5));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap();
    let cut = Timestamp::from_millis(now.as_millis() as i64);
    pipeline!(["after"] | write_kafka(brokers, topic).lines())
        .run()
        .unwrap();
    let live = read_kafka(brokers, topic).lines().start(cut);
    assert_eq!(pipeline!(live | take(1)).collect().unwrap(), ["after"]);
    let before = read_kafka(brokers, topic).lines().stop(cut);
    assert_eq!(
        pipeline!(before | for_each(drop)).run().unwrap().records_in,
        3_000
    );
}

#[test]
fn messages_keep_their_keys_headers_times_and_tombstones() {
    let (_cluster, brokers) = cluster(1);
    let time = Some(Timestamp::from_millis(1_234));
    let headers = vec![("trace".into(), Some(vec![0, 255])), ("empty".into(), None)];
    let messages = [
        KafkaMessage {
            payload: Some(vec![255, 0]),
            headers,
            time,
            ..Default::default()
        },
        KafkaMessage {
            key: Some(vec![200]),
            time,
            offset: 1,
            ..Default::default()
        },
    ];
    pipeline!(messages.clone() | write_kafka(&brokers, TOPIC).messages())
        .run()
        .unwrap();
    let source = read_kafka(&brokers, TOPIC).messages().stop(Offsets::Latest);
    assert_eq!(pipeline!(source).collect().unwrap(), messages);
}

#[test]
fn offsets_bound_each_partition() {
    let (_cluster, brokers) = cluster(3);
    produce(&brokers, 0, ["a0", "a1", "a2", "a3"]);
    produce(&brokers, 2, ["c0", "c1"]);
    let source = read_kafka(&brokers, TOPIC)
        .lines()
        .start([1, 0, 0])
        .stop([3, 0, 2]);
    assert_eq!(
        pipeline!(source).collect().unwrap(),
        ["a1", "a2", "c0", "c1"]
    );
}

#[test]
fn each_partition_has_its_own_watermark() {
    let (_cluster, brokers) = cluster(2);
    // Under one watermark, whichever partition was read second would be late.
    produce(&brokers, 0, at((0..2_000).map(|n| n * 5)));
    produce(&brokers, 1, at((0..100).map(|n| n * 100)));
    let counts = pipeline! {
        read_kafka::<Reading>(&brokers, TOPIC).stop(Offsets::Latest)
        | event_time(ts in ms, max_delay 0s)
        | key_by(id)
        | window(tumbling 1s)
        | aggregate(Count)
        | map(|window| window.value)
    };
    assert_eq!(counts.collect().unwrap(), [210; 10]);
}

#[test]
fn a_silent_partition_holds_a_live_run_back_until_it_speaks() {
    let (_cluster, brokers) = cluster(2);
    produce(&brokers, 0, at([100, 200, 1_500]));
    let (control, (results, fired)) = (Control::new(), mpsc::channel());
    let job = pipeline! {
        read_kafka::<Reading>(&brokers, TOPIC)
        | event_time(ts in ms, max_delay 0s)
        | key_by(id)
        | window(tumbling 1s)
        | aggregate(Count)
        | for_each(|window| results.send(window.value).unwrap())
    }
    .control(&control);
    thread::scope(|scope| {
        let run = scope.spawn(|| job.run());
        let is_held = |status: &fuseline::Status| {
            status
                .held_back_by
                .as_ref()
                .is_some_and(|by| by.contains("partition 1"))
        };
        assert!(is_held(&control.wait_until(is_held)));
        assert!(fired.try_recv().is_err());
        produce(&brokers, 1, at([300, 2_500]));
        assert_eq!(fired.recv().unwrap(), 3);
        control.finish();
        run.join().unwrap().unwrap();
    });
}

#[test]
fn a_bad_payload_names_its_offset_and_spares_its_neighbours() {
    let (_cluster, brokers) = cluster(2);
    produce(&brokers, 1, ["1", "2", "three", "", "5"]);
    let source = || {
        read_kafka::<u8>(&brokers, TOPIC)
            .start([0, 1])
            .stop(Offsets::Latest)
    };
    let error = pipeline!(source()).collect().unwrap_err();
    assert_says(
        &error,
        &["topic readings, partition 1, offset 2: ", "three"],
    );

    let mut bad = Vec::<BadRow>::new();
    let good = pipeline!(source() | on_error(for_each(|row| bad.push(row)))).collect();
    assert_eq!(good.unwrap(), [2, 5]);
    assert_eq!(
        bad.iter().map(|row| row.place.number()).collect::<Vec<_>>(),
        [2, 3]
    );
    assert!(bad[1].cause.contains("no payload"));
}

#[test]
fn mistakes_are_refused_before_anything_is_read() {
    let (cluster, brokers) = cluster(2);
    produce(&brokers, 0, ["a", "b"]);
    cluster
        .topic_error(
            "missing",
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
        )
        .unwrap();
    let source = |topic| read_kafka(&brokers, topic).lines();
    let cases = [
        (source("missing"), "no such topic"),
        (source("two words"), "a topic's name"),
        (
            source(TOPIC).start([3, 0]),
            "out of range; give one from 0 to 2",
        ),
        (
            source(TOPIC).stop([2, 1]),
            "cannot stop at offset 1 in partition 1",
        ),
        (source(TOPIC).start([0]), "has 2 partitions"),
        (source(TOPIC).start([2, 0]).stop([1, 0]), "before its start"),
        (source(TOPIC).set("sasl.pasword", "secret"), "sasl.pasword"),
    ];
    for (source, cause) in cases {
        let error = pipeline!(source | take(1)).collect().unwrap_err();
        assert_says(&error, &[cause]);
        assert!(!error.to_string().contains("secret"));
    }
    let error = pipeline!([1] | write_kafka(&brokers, "missing"))
        .run()
        .unwrap_err();
    assert_says(&error, &["no such topic"]);
}

#[test]
fn messages_that_were_deleted_unread_are_an_error() {
    let (cluster, brokers) = cluster(1);
    produce(&brokers, 0, ["a"]);
    cluster.request_errors(
        RDKafkaApiKey::Fetch,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE],
    );
    let error = pipeline!(read_kafka(&brokers, TOPIC).lines() | take(1))
        .collect()
        .unwrap_err();
    assert_says(&error, &["partition 0 at offset 0", "out of range"]);
}

#[test]
fn a_broker_that_is_down_is_an_error() {
    let (cluster, brokers) = cluster(1);
    cluster.broker_down(1).unwrap();
    let reading = pipeline!(read_kafka::<u8>(&brokers, TOPIC).timeout(BRIEF) | take(1))
        .collect()
        .unwrap_err();
    let writing = pipeline!([1] | write_kafka(&brokers, TOPIC).timeout(BRIEF))
        .run()
        .unwrap_err();
    for error in [reading, writing] {
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_says(
            &error,
            &["cannot reach topic readings", &brokers, "within 1s500ms"],
        );
    }
}

#[test]
fn a_live_source_outlasts_silence_but_not_a_lost_broker() {
    let (cluster, brokers) = cluster(1);
    produce(&brokers, 0, ["a"]);
    let mut results = pipeline!(read_kafka(&brokers, TOPIC).lines().timeout(BRIEF)).iter();
    assert_eq!(results.next().unwrap().unwrap(), "a");
    thread::sleep(BRIEF * 3 / 2);
    produce(&brokers, 0, ["b"]);
    assert_eq!(results.next().unwrap().unwrap(), "b");
    cluster.broker_down(1).unwrap();
    assert_says(&results.next().unwrap().unwrap_err(), &["cannot reach"]);
}

#[test]
fn a_finite_source_whose_fetches_keep_failing_is_an_error() {
    let (cluster, brokers) = cluster(1);
    produce(&brokers, 0, ["a"]);
    cluster.request_errors(
        RDKafkaApiKey::Fetch,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 10_000],
    );
    let source = read_kafka(&brokers, TOPIC)
        .lines()
        .stop(Offsets::Latest)
        .timeout(BRIEF);
    assert_says(
        &pipeline!(source | take(1)).collect().unwrap_err(),
        &["cannot reach"],
    );
}

#[test]
fn a_passing_fault_loses_nothing_and_a_refusal_fails_the_run() {
    let (cluster, brokers) = cluster(1);
    let write = || pipeline!(0..500 | write_kafka(&brokers, TOPIC)).run();
    cluster.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 2],
    );
    write().unwrap();
    let source = read_kafka::<i32>(&brokers, TOPIC).stop(Offsets::Latest);
    assert!(pipeline!(source).collect().unwrap().into_iter().eq(0..500));

    cluster.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED],
    );
    assert_says(&write().unwrap_err(), &["not delivered", "authorization"]);

    let error = pipeline!(["x".repeat(2_000_000)] | write_kafka(&brokers, TOPIC))
        .run()
        .unwrap_err();
    assert_says(&error, &["cannot write result 1", "too large"]);
}

#[test]
fn a_broker_that_is_lost_before_it_confirms_fails_the_run() {
    let (cluster, brokers) = cluster(1);
    let last = std::iter::once_with(|| cluster.broker_down(1).is_ok());
    let error = pipeline!(last | write_kafka(&brokers, TOPIC).timeout(BRIEF))
        .run()
        .unwrap_err();
    assert_says(&error, &["cannot reach"]);
}
