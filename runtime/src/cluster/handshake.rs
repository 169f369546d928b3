//! Connects every process to every other. Each dials those before it, and answers those after it.
//!
//! 1. The listener sends [`MAGIC`] and a nonce.
//! 2. The dialler sends a nonce, its [`Card`], and an HMAC of all so far under the secret.
//! 3. If that is right, the listener sends its card and an HMAC of all so far. If not, zeros.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{Cluster, failure};
use crate::Error;
use crate::time::Spelled;

const MAGIC: &[u8; 8] = b"FUSELINE";
/// How long the other end has for each part of the handshake.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How many callers are heard at once. Others wait in the listener's queue.
const MOST_CALLERS: usize = 64;

type Nonce = [u8; 32];
type Proof = [u8; 32];

/// Who a process is: its release, its index, and how many processes it knows of.
#[derive(Clone, Copy)]
struct Card([u8; 48]);

impl Card {
    fn of(cluster: &Cluster) -> Self {
        let (index, count) = cluster.seat();
        let mut card = format!("{:32}", env!("CARGO_PKG_VERSION")).into_bytes();
        card.extend(
            [index as u64, count as u64]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        Self(card.try_into().expect("a version is short"))
    }

    /// Its index, or how it disagrees with this process.
    fn index_in(self, cluster: &Cluster) -> Result<usize, String> {
        let (release, numbers) = self.0.split_at(32);
        let [index, count] =
            [0, 1].map(|at| u64::from_le_bytes(numbers.as_chunks().0[at]) as usize);
        let (release, ours) = (String::from_utf8_lossy(release), env!("CARGO_PKG_VERSION"));
        let (release, known) = (release.trim_end(), cluster.addresses.len());
        if release != ours {
            Err(format!(
                "process {index} has Fuseline {release}, and this one has {ours}"
            ))
        } else if count != known || index >= known {
            Err(format!(
                "process {index} was given {count} addresses, and this one {known}"
            ))
        } else {
            Ok(index)
        }
    }
}

/// A connection, and the HMAC of all that has been said on it.
struct Talk {
    socket: TcpStream,
    said: Hmac<Sha256>,
}

impl Talk {
    fn new(socket: TcpStream, cluster: &Cluster) -> io::Result<Self> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let said = Hmac::new_from_slice(&cluster.secret).expect("HMAC takes any key");
        Ok(Self { socket, said })
    }

    fn say(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.said.update(bytes);
        self.socket.write_all(bytes)
    }

    fn hear<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.socket.read_exact(&mut bytes)?;
        self.said.update(&bytes);
        Ok(bytes)
    }

    fn say_nonce(&mut self) -> io::Result<()> {
        let mut nonce = Nonce::default();
        getrandom::fill(&mut nonce).map_err(|cause| io::Error::other(cause.to_string()))?;
        self.say(&nonce)
    }

    fn say_card(&mut self, cluster: &Cluster) -> io::Result<()> {
        self.say(&Card::of(cluster).0)?;
        self.say(&self.said.clone().finalize().into_bytes())
    }

    /// `None` unless the other end knows the secret.
    fn hear_card(&mut self) -> io::Result<Option<Card>> {
        let card = Card(self.hear()?);
        let (said, proof): (_, Proof) = (self.said.clone(), self.hear()?);
        Ok(said.verify_slice(&proof).ok().map(|()| card))
    }

    fn end(self, peer: usize) -> io::Result<News> {
        self.socket.set_read_timeout(None)?;
        Ok(News::Joined(peer, self.socket))
    }
}

/// What came of one connection.
enum News {
    Joined(usize, TcpStream),
    /// Why that process could not be dialled just now.
    Unreached(usize, io::Error),
    /// A caller did not know the secret. It must not be able to end the run.
    Stranger,
    Disagreement(String),
}

fn answer(socket: TcpStream, cluster: &Cluster) -> io::Result<News> {
    let mut talk = Talk::new(socket, cluster)?;
    talk.say(MAGIC)?;
    talk.say_nonce()?;
    let _: Nonce = talk.hear()?;
    let Some(card) = talk.hear_card()? else {
        talk.say(&[0; size_of::<(Card, Proof)>()])?;
        return Ok(News::Stranger);
    };
    talk.say_card(cluster)?;
    match card.index_in(cluster) {
        Ok(peer) if peer > cluster.index => talk.end(peer),
        Ok(peer) => Ok(News::Disagreement(format!(
            "process {peer} was given the addresses in another order"
        ))),
        Err(cause) => Ok(News::Disagreement(cause)),
    }
}

fn dial(peer: usize, cluster: &Cluster) -> io::Result<News> {
    let mut socket = Err(io::Error::other("its name has no address"));
    for address in cluster.addresses[peer].to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let (mut talk, name) = (Talk::new(socket?, cluster)?, cluster.name(peer));
    if talk.hear()? != *MAGIC {
        return Err(io::Error::other("another program listens there"));
    }
    let _: Nonce = talk.hear()?;
    talk.say_nonce()?;
    talk.say_card(cluster)?;
    Ok(News::Disagreement(
        match talk.hear_card()?.map(|card| card.index_in(cluster)) {
            Some(Ok(index)) if index == peer => return talk.end(peer),
            Some(Ok(index)) => format!("{name} says that it is process {index}"),
            Some(Err(cause)) => cause,
            None => format!("{name} has another secret"),
        },
    ))
}

/// Goes on until nobody wants its news.
fn keep_dialling(peer: usize, cluster: &Cluster, news: &Sender<News>) {
    let mut pause = POLL;
    loop {
        let outcome = dial(peer, cluster).unwrap_or_else(|cause| News::Unreached(peer, cause));
        let is_final = !matches!(outcome, News::Unreached(..));
        if news.send(outcome).is_err() || is_final {
            return;
        }
        thread::sleep(pause);
        pause = (pause + POLL).min(LONGEST_PAUSE);
    }
}

pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<thread::JoinHandle<()>, Error> {
    let thread = thread::Builder::new().name("fuseline-cluster".into());
    thread
        .spawn(work)
        .map_err(|cause| Error::io("cannot start a thread", cause))
}

/// Returns the listener, and a socket for each process but this one.
pub(super) fn connect(cluster: &Cluster) -> Result<(TcpListener, Vec<Option<TcpStream>>), Error> {
    let (started, (index, count)) = (Instant::now(), cluster.seat());
    let address = &cluster.addresses[index];
    let listener = TcpListener::bind(address)
        .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
        .map_err(|cause| Error::io(format_args!("cannot listen on {address}"), cause))?;
    let (shared, (report, news)) = (Arc::new(cluster.clone()), mpsc::channel());
    for peer in 0..index {
        let (cluster, report) = (Arc::clone(&shared), report.clone());
        spawn(move || keep_dialling(peer, &cluster, &report))?;
    }

    let mut sockets = Vec::from_iter((0..count).map(|_| None));
    let mut causes = vec![String::new(); count];
    while let Some(missing) = (0..count).find(|&peer| peer != index && sockets[peer].is_none()) {
        if started.elapsed() >= cluster.timeout {
            let (name, time) = (cluster.name(missing), Spelled(cluster.timeout));
            let message = format_args!("{name} has not joined within {time}{}", causes[missing]);
            return Err(failure(message).with_mend("start it, or see why it has stopped"));
        }
        if Arc::strong_count(&shared) <= index + MOST_CALLERS
            && let Ok((socket, _)) = listener.accept()
        {
            let (cluster, report) = (Arc::clone(&shared), report.clone());
            spawn(move || drop(answer(socket, &cluster).map(|news| report.send(news))))?;
        }
        match news.recv_timeout(POLL) {
            Ok(News::Joined(peer, socket)) => sockets[peer] = Some(socket),
            Ok(News::Unreached(peer, cause)) => causes[peer] = format!(": {cause}"),
            Ok(News::Stranger) => causes[index..].fill(": a caller had another secret".into()),
            Ok(News::Disagreement(cause)) => {
                return Err(failure(cause).with_mend(
                    "start the same program with the same `Cluster` everywhere, but for its index",
                ));
            }
            Err(_) => {}
        }
    }
    Ok((listener, sockets))
}
