//! Heads that can block: channels, live iterators, readers, sockets and followed files.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use fuseline::Source;
use fuseline::prelude::*;

use crate::support::*;

/// A pipeline that runs on another thread.
struct Running<T> {
    control: Control,
    results: mpsc::Receiver<T>,
    thread: JoinHandle<Result<Summary, fuseline::Error>>,
}

impl<T: Send + 'static> Running<T> {
    fn start(pipeline: impl Pipeline<Item = T> + Send + 'static) -> Self {
        let (control, (sender, results)) = (Control::new(), mpsc::channel());
        let pipeline = pipeline.control(&control);
        let thread =
            thread::spawn(move || pipeline.for_each(|result| sender.send(result).unwrap()));
        Self {
            control,
            results,
            thread,
        }
    }

    fn next(&self) -> T {
        self.results
            .recv_timeout(std::time::Duration::from_secs(60))
            .unwrap()
    }

    /// The results that have not been taken.
    fn finish(self) -> Vec<T> {
        self.control.finish();
        self.thread.join().unwrap().unwrap();
        self.results.into_iter().collect()
    }
}

fn start<S: Source<Item: Send + 'static> + Send + 'static>(source: S) -> Running<S::Item> {
    Running::start(pipeline!(source))
}

fn server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn finish_takes_all_that_was_sent_and_lets_go_of_the_receiver() {
    let (sender, receiver) = mpsc::channel();
    let running = Running::start(pipeline!(receiver));
    sender.send(0).unwrap();
    assert_eq!(running.next(), 0);
    (1..10_000).for_each(|number| sender.send(number).unwrap());
    assert_eq!(running.finish(), Vec::from_iter(1..10_000));
    assert!(sender.send(0).is_err());
}

#[test]
fn finish_ends_the_wait_on_a_silent_crossbeam_channel() {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let running = Running::start(pipeline!(receiver));
    sender.send(0).unwrap();
    assert_eq!(running.next(), 0);
    // Long enough for the run to fall asleep.
    thread::sleep(std::time::Duration::from_millis(20));
    assert!(running.finish().is_empty());
    assert!(sender.send(0).is_err());
}

#[test]
fn a_bounded_crossbeam_channel_is_read_to_its_end() {
    let (sender, receiver) = crossbeam_channel::bounded(0);
    thread::spawn(move || (0..500).for_each(|number| sender.send(number).unwrap()));
    assert_eq!(
        pipeline!(receiver).collect().unwrap(),
        Vec::from_iter(0..500)
    );
}

#[test]
fn finite_and_live_decide_whether_disorder_is_late() {
    macro_rules! windows {
        ($head:expr) => {
            pipeline!($head | event_time(|&time: &i64| time in s) | window_all(tumbling 5s) | aggregate(Count))
                .collect()
                .map(|windows| windows.len())
                .map_err(|error| error.kind())
        };
    }

    let (sender, receiver) = mpsc::channel();
    [1, 6, 2]
        .into_iter()
        .for_each(move |time| sender.send(time).unwrap());
    assert_eq!(windows!(finite(receiver)), Ok(2));
    let mut times = [1, 6, 2].into_iter();
    assert_eq!(windows!(finite(std::iter::from_fn(|| times.next()))), Ok(2));
    assert_eq!(
        windows!(live(vec![1, 6, 2])),
        Err(fuseline::ErrorKind::Late)
    );
}

#[test]
fn a_blocked_iterator_neither_delays_its_records_nor_holds_the_run() {
    let (sender, receiver) = mpsc::channel();
    let running = Running::start(pipeline!(live(receiver.into_iter())));
    sender.send(1).unwrap();
    assert_eq!(running.next(), 1);
    sender.send(2).unwrap();
    assert_eq!(running.finish(), [2]);
}

#[test]
fn an_endless_iterator_waits_for_a_blocked_sink() {
    let pulled = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&pulled);
    let endless = std::iter::repeat_with(move || counter.fetch_add(1, Ordering::Relaxed));
    pipeline!(live(endless) | take(1))
        .for_each(|_| {
            let mut seen = 0;
            eventually(|| {
                thread::sleep(std::time::Duration::from_millis(50));
                std::mem::replace(&mut seen, pulled.load(Ordering::Relaxed)) == seen
            });
        })
        .unwrap();
    // The thread ends, and drops the iterator.
    eventually(|| Arc::strong_count(&pulled) == 1);
}

#[test]
fn a_readers_error_or_panic_reaches_the_caller() {
    struct Failing(fn() -> io::Error);

    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(self.0())
        }
    }

    let reader = |fail| read_lines((&b"whole\nhal"[..]).chain(Failing(fail)));
    let outcome = run(reader(|| io::Error::other("unplugged")), 5);
    assert_eq!(outcome.records, ["whole"]);
    assert_mentions(outcome.error.unwrap(), &["cannot read", "unplugged"]);
    let payload =
        panic::catch_unwind(AssertUnwindSafe(|| run(reader(|| panic!("on fire")), 5))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"on fire"));
}

#[test]
fn a_socket_gives_each_row_as_it_comes_and_is_closed_at_the_end() {
    let (listener, address) = server();
    let running = start(read_csv::<Reading>(socket(address)));
    let (mut peer, _) = listener.accept().unwrap();
    peer.write_all(b"sensor_id,ts\na,1\nb,").unwrap();
    assert_eq!(running.next(), reading("a", 1, None));
    peer.write_all(b"2\nc,3").unwrap();
    assert_eq!(running.finish(), [reading("b", 2, None)]);
    assert_eq!(peer.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_socket_ends_when_the_server_closes_it() {
    let (listener, address) = server();
    thread::spawn(move || listener.accept().unwrap().0.write_all(b"a\nb").unwrap());
    assert_eq!(run(socket(address), 5).clean(), ["a", "b"]);
}

#[test]
fn a_refused_connection_names_the_address() {
    let (_, address) = server();
    assert_mentions(
        run(socket(&address), 1).complaint(),
        &["cannot connect", &address, "start the server"],
    );
}

#[test]
fn a_followed_file_may_grow_be_rotated_and_be_truncated() {
    let folder = Folder::new();
    let path = folder.file("in.csv", "sensor_id,ts,level\na,1,\nb,");
    let append = |name, text: &str| {
        let mut file = OpenOptions::new()
            .append(true)
            .open(folder.path(name))
            .unwrap();
        file.write_all(text.as_bytes()).unwrap();
    };
    let running = start(read_csv::<Reading>(follow(&path)));
    assert_eq!(running.next().ts, 1);
    append("in.csv", "2,\n");
    assert_eq!(running.next().ts, 2);

    fs::rename(&path, folder.path("in.csv.1")).unwrap();
    folder.file("in.csv", "");
    append("in.csv.1", "c,3,\n");
    append("in.csv", "ts;sensor_id\n4;d\n");
    assert_eq!([running.next().ts, running.next().ts], [3, 4]);

    folder.file("in.csv", "sensor_id,ts,level\nlonger than before,5,\n");
    assert_eq!(running.next().ts, 5);
    append("in.csv", "f,6,\n");
    assert_eq!(running.finish(), [reading("f", 6, None)]);
}
