//! Streams as heads, and results as streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fuseline::prelude::*;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;

fn channel<T>(capacity: usize) -> (mpsc::Sender<T>, impl Stream<Item = T>) {
    let (sender, mut receiver) = mpsc::channel(capacity);
    (
        sender,
        stream::poll_fn(move |task| receiver.poll_recv(task)),
    )
}

#[test]
fn a_stream_needs_no_runtime_and_may_borrow() {
    let words = ["a".to_string(), "bc".to_string()];
    let lengths = pipeline!(stream::iter(&words) | map(|word| word.len())).collect();
    assert_eq!(lengths.unwrap(), [1, 2]);
}

#[tokio::test]
async fn a_window_fires_while_the_stream_is_silent() {
    let (sender, times) = channel::<(u8, i64)>(4);
    let mut counts = pipeline! {
        times | event_time(1 in s) | key_by(0) | window(tumbling 5s) | aggregate(Count) | map(|window| window.value)
    }
    .stream();
    for time in [1, 2, 6] {
        sender.send((0, time)).await.unwrap();
    }
    assert_eq!(counts.next().await.unwrap().unwrap(), 2);
    drop(sender);
    assert_eq!(counts.next().await.unwrap().unwrap(), 1);
    assert!(counts.next().await.is_none());
}

#[tokio::test]
async fn a_stream_may_use_tokios_timers_from_any_thread() {
    let slow = || {
        stream::iter(0..3).then(|n| async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            n
        })
    };
    let results = pipeline!(slow() | map(|n| n * 2)).stream();
    assert_eq!(
        results.map(Result::unwrap).collect::<Vec<_>>().await,
        [0, 2, 4]
    );

    let (job, (done, outcome)) = (
        pipeline!(slow() | map(|n| n * 2)),
        tokio::sync::oneshot::channel(),
    );
    std::thread::spawn(|| done.send(job.collect()));
    assert_eq!(outcome.await.unwrap().unwrap(), [0, 2, 4]);
}

#[tokio::test]
async fn a_run_inside_a_task_is_not_starved_by_the_tasks_budget() {
    let (sender, numbers) = channel(1_000);
    (0..1_000).for_each(|n| sender.try_send(n).unwrap());
    drop(sender);
    assert_eq!(
        pipeline!(numbers | map(|n| n + 1)).collect().unwrap().len(),
        1_000
    );
}

#[tokio::test]
async fn a_consumer_that_stops_stops_the_source() {
    let taken = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&taken);
    let endless = stream::repeat_with(move || counter.fetch_add(1, Ordering::Relaxed));
    let mut results = pipeline!(endless | map(|n| n)).threads(1).stream();
    assert_eq!(taken.load(Ordering::Relaxed), 0);
    assert_eq!(results.next().await.unwrap().unwrap(), 0);
    tokio::time::sleep(Duration::from_millis(300)).await;
    assert!(taken.load(Ordering::Relaxed) < 20_000);
    let rest = results
        .take(50_000)
        .map(Result::unwrap)
        .collect::<Vec<_>>()
        .await;
    assert!(rest.into_iter().eq(1..=50_000));
}

#[tokio::test]
async fn dropping_the_results_ends_the_run_while_the_source_is_silent() {
    let (sender, numbers) = channel(1);
    let mut results = pipeline!(numbers | map(|n: u8| n)).stream();
    sender.send(1).await.unwrap();
    results.next().await.unwrap().unwrap();
    drop(results);
    tokio::time::timeout(Duration::from_secs(60), sender.closed())
        .await
        .expect("the source is dropped");
}

#[tokio::test]
async fn an_error_comes_last() {
    let results =
        pipeline!(stream::iter(["1", "x", "3"]) | try_map(|text| text.parse::<u8>())).stream();
    let results: Vec<_> = results
        .map(|result| result.map_err(|error| error.place().unwrap().number()))
        .collect()
        .await;
    assert_eq!(results, [Ok(1), Err(2)]);
}

#[tokio::test]
async fn a_panic_reaches_the_consumer() {
    let results = pipeline!(0..9 | inspect(|&n| assert!(n < 5, "too large"))).stream();
    let panic = tokio::spawn(results.count())
        .await
        .unwrap_err()
        .into_panic();
    assert_eq!(panic.downcast_ref(), Some(&"too large"));
}
