//! The timely dataflow, and the thread that steps it.
//!
//! It does one thing: an *exchange*, in which each process gives every other a [`Letter`]. The
//! exchanges are numbered, the number is timely's timestamp, and one is over when the frontier has
//! passed it. A second stream carries heartbeats and the news of a failure. The thread runs no code
//! of the user's, so a slow stage is never taken for a frozen process.

use std::cell::RefCell;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::Waker;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use timely::WorkerConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;
use timely::worker::Worker;

use super::socket::{Pulse, Socket};
use super::vigil::Vigil;
use super::{Cluster, failure, handshake};
use crate::Error;
use crate::checkpoint::codec::Block;
use crate::time::Spelled;

const HEARTBEAT: Duration = Duration::from_millis(100);
/// How long the last messages have to get out, and the other ends to close.
const FAREWELL: Duration = Duration::from_secs(1);

/// What an exchange is about. All processes must agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Topic {
    Plan,
    Round,
    Source,
    Merge,
    Rows,
    Take,
    Checkpoint,
    Close,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Letter {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) number: u64,
    pub(super) topic: Topic,
    pub(super) blocks: Vec<Block>,
}

/// To whom, and why the run has failed; a heartbeat if it has not.
type Notice = (usize, Option<String>);

enum Order {
    Exchange(Vec<Letter>),
    /// With the reason, unless the run has succeeded.
    Leave(Option<String>),
}

/// Wakes a run that is waiting for input when another process begins a round.
struct Doorbell {
    /// How many letters have come. Each other process sends one in each exchange.
    letters: AtomicU64,
    is_resting: AtomicBool,
    run: Waker,
}

pub(super) struct Link {
    orders: Sender<Order>,
    /// It is closed when the thread has closed its connections.
    replies: Receiver<Result<Vec<Letter>, String>>,
    doorbell: Arc<Doorbell>,
    vigil: Vigil,
    sockets: Vec<TcpStream>,
    thread: Option<JoinHandle<()>>,
    /// Held so that no second process can take this one's place, even while this one is frozen.
    _listener: TcpListener,
}

impl Link {
    pub(super) fn open(cluster: &Cluster, run: &Waker) -> Result<Self, Error> {
        let (_listener, streams) = handshake::connect(cluster)?;
        let sockets = streams.iter().flatten().map(TcpStream::try_clone);
        let sockets = sockets.collect::<Result<_, _>>()?;
        let doorbell = Arc::new(Doorbell {
            letters: AtomicU64::new(0),
            is_resting: AtomicBool::new(false),
            run: run.clone(),
        });
        let ((orders, to_do), (reply, replies)) = (mpsc::channel(), mpsc::channel());
        let courier = Courier {
            cluster: cluster.clone(),
            orders: to_do,
            reply,
            doorbell: Arc::clone(&doorbell),
        };
        Ok(Self {
            thread: Some(handshake::spawn(move || courier.run(streams))?),
            orders,
            replies,
            doorbell,
            vigil: Vigil::new(),
            sockets,
            _listener,
        })
    }

    fn order(&self, order: Order) {
        // If the thread has ended, it has left the reason among the replies.
        drop(self.orders.send(order));
        self.thread
            .iter()
            .for_each(|thread| thread.thread().unpark());
    }

    /// Waits for the letters of the others, awake if they are about to come.
    pub(super) fn exchange(
        &self,
        letters: Vec<Letter>,
        is_racing: bool,
    ) -> Result<Vec<Letter>, Error> {
        self.doorbell.is_resting.store(false, SeqCst);
        self.order(Order::Exchange(letters));
        let reply = if is_racing {
            self.vigil.receive(&self.replies)
        } else {
            self.replies.recv()
        };
        reply
            .unwrap_or_else(|_| Err("the cluster has broken up".into()))
            .map_err(failure)
    }

    /// How many other processes have begun the exchange `number`, which this one has not.
    pub(super) fn waiting(&self, number: u64) -> usize {
        (self.doorbell.letters.load(SeqCst) - number * self.sockets.len() as u64) as usize
    }

    /// Has the run woken when another process begins the exchange `number`.
    pub(super) fn rest(&self, number: u64) {
        self.doorbell.is_resting.store(true, SeqCst);
        if self.waiting(number) > 0 {
            self.doorbell.run.wake_by_ref();
        }
    }

    /// With a `reason`, the others fail with it.
    pub(super) fn leave(mut self, reason: Option<String>) {
        self.order(Order::Leave(reason));
        let deadline = Instant::now() + FAREWELL;
        let left = || deadline.saturating_duration_since(Instant::now());
        while self.replies.recv_timeout(left()).is_ok() {}
        for socket in &self.sockets {
            drop(socket.shutdown(Shutdown::Both));
        }
        drop(self.thread.take().map(JoinHandle::join));
    }
}

/// What the dataflow has delivered.
#[derive(Default)]
struct Delivered {
    letters: Vec<Letter>,
    /// All letters with a lower number have come.
    frontier: u64,
    failure: Option<String>,
}

/// The thread's end of a [`Link`].
struct Courier {
    cluster: Cluster,
    orders: Receiver<Order>,
    reply: Sender<Result<Vec<Letter>, String>>,
    doorbell: Arc<Doorbell>,
}

/// Another process, and for how many heartbeats in a row it has been silent.
struct Peer {
    index: usize,
    pulse: Arc<Pulse>,
    silence: u32,
}

impl Courier {
    fn run(self, streams: Vec<Option<TcpStream>>) {
        let sockets = Vec::from_iter(streams.into_iter().map(|stream| stream.map(Socket::new)));
        let peers = sockets.iter().enumerate().filter_map(|(index, socket)| {
            Some(Peer {
                index,
                pulse: Arc::clone(&socket.as_ref()?.pulse),
                silence: 0,
            })
        });
        let (mut peers, hooks) = (Vec::from_iter(peers), Hooks::default());
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        // The guard joins timely's threads, which end once the worker is dropped.
        let (mut builders, _guard) = match initialize_networking_from_sockets(
            local,
            sockets,
            self.cluster.index,
            1,
            hooks,
        ) {
            Ok(network) => network,
            Err(cause) => return self.fail(format!("cannot start the cluster's threads: {cause}")),
        };
        // The run's own threads need the processor, and a worker that has no timer never parks.
        let config = WorkerConfig::default().idle_spin(Duration::ZERO);
        let mut worker = Worker::new(
            config,
            Allocator::Tcp(builders.remove(0).build()),
            Some(Instant::now()),
        );

        let (mut letters, mut notices) = (InputHandleVec::new(), InputHandleVec::new());
        let delivered = self.build(&mut worker, &mut letters, &mut notices);
        match self.serve(
            &mut worker,
            &mut letters,
            &mut notices,
            &delivered,
            &mut peers,
        ) {
            Ok(()) => {
                // The others may still need to hear of this one's progress.
                drop((letters, notices));
                let deadline = Instant::now() + FAREWELL;
                while worker.step_or_park(Some(HEARTBEAT)) && Instant::now() < deadline {}
            }
            Err(reason) => {
                notify(&mut notices, &peers, Some(&reason));
                worker.step();
                self.fail(reason);
            }
        }
    }

    fn fail(&self, reason: String) {
        drop(self.reply.send(Err(reason)));
        self.doorbell.run.wake_by_ref();
    }

    fn build(
        &self,
        worker: &mut Worker,
        letters: &mut InputHandleVec<u64, Letter>,
        notices: &mut InputHandleVec<u64, Notice>,
    ) -> Rc<RefCell<Delivered>> {
        let delivered = Rc::<RefCell<Delivered>>::default();
        worker.dataflow(|scope| {
            let (inbox, doorbell) = (Rc::clone(&delivered), Arc::clone(&self.doorbell));
            let route = Exchange::new(|letter: &Letter| letter.to as u64);
            letters
                .to_stream(scope)
                .sink(route, "letters", move |(input, frontier)| {
                    let mut inbox = inbox.borrow_mut();
                    input.for_each(|_, letters| {
                        doorbell.letters.fetch_add(letters.len() as u64, SeqCst);
                        if doorbell.is_resting.load(SeqCst) {
                            doorbell.run.wake_by_ref();
                        }
                        inbox.letters.append(letters);
                    });
                    inbox.frontier = frontier.frontier().first().copied().unwrap_or(u64::MAX);
                });

            let inbox = Rc::clone(&delivered);
            let route = Exchange::new(|notice: &Notice| notice.0 as u64);
            notices
                .to_stream(scope)
                .sink(route, "notices", move |(input, _)| {
                    let failure = &mut inbox.borrow_mut().failure;
                    input.for_each(|_, notices| {
                        *failure = failure
                            .take()
                            .or(notices.drain(..).find_map(|notice| notice.1));
                    });
                });
        });
        delivered
    }

    /// Returns when the run has succeeded, or with the reason why it cannot.
    fn serve(
        &self,
        worker: &mut Worker,
        letters: &mut InputHandleVec<u64, Letter>,
        notices: &mut InputHandleVec<u64, Notice>,
        delivered: &RefCell<Delivered>,
        peers: &mut [Peer],
    ) -> Result<(), String> {
        let (mut answered, mut next_beat) = (0, Instant::now());
        loop {
            match self.orders.try_recv() {
                Ok(Order::Exchange(mut outgoing)) => {
                    letters.send_batch(&mut outgoing);
                    letters.advance_to(letters.time() + 1);
                }
                Ok(Order::Leave(reason)) => return reason.map_or(Ok(()), Err),
                Err(_) => {}
            }
            if Instant::now() >= next_beat {
                next_beat = Instant::now() + HEARTBEAT;
                notify(notices, peers, None);
                peers.iter_mut().try_for_each(|peer| self.listen(peer))?;
            }
            // Looked at first, so that the step delivers that process's last words.
            let lost = peers.iter().find(|peer| peer.pulse.is_lost.load(SeqCst));
            let nap = next_beat.saturating_duration_since(Instant::now());
            worker.step_or_park(Some(if lost.is_some() { Duration::ZERO } else { nap }));

            let mut delivered = delivered.borrow_mut();
            if answered < delivered.frontier.min(*letters.time()) {
                let arrived = delivered
                    .letters
                    .extract_if(.., |letter| letter.number == answered);
                drop(self.reply.send(Ok(arrived.collect())));
                answered += 1;
            }
            let lost = lost.map(|peer| {
                let name = self.cluster.name(peer.index);
                format!("{name} has died, or the connection to it is lost")
            });
            delivered.failure.take().or(lost).map_or(Ok(()), Err)?;
        }
    }

    /// Silence is counted in this process's own heartbeats, so that it blames nobody for a time in
    /// which it did not run itself.
    fn listen(&self, peer: &mut Peer) -> Result<(), String> {
        let has_beaten = peer.pulse.has_beaten.swap(false, SeqCst);
        peer.silence = if has_beaten { 0 } else { peer.silence + 1 };
        if HEARTBEAT * peer.silence < self.cluster.timeout {
            return Ok(());
        }
        let (name, time) = (self.cluster.name(peer.index), Spelled(self.cluster.timeout));
        Err(format!(
            "{name} has been silent for {time}: it is frozen, or cut off"
        ))
    }
}

fn notify(notices: &mut InputHandleVec<u64, Notice>, peers: &[Peer], failure: Option<&str>) {
    let notice = |peer: &Peer| (peer.index, failure.map(String::from));
    notices.send_batch(&mut peers.iter().map(notice).collect());
    // Only the end of an epoch empties timely's buffers.
    notices.advance_to(notices.time() + 1);
}
