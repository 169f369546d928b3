//! How the processes of a cluster find and talk to each other. What they do together is in
//! `exec::spread`, and `docs/clusters.md` has the promises.

mod handshake;
mod link;
mod socket;
mod team;
mod tickets;
mod vigil;

use std::fmt;
use std::net::ToSocketAddrs;
use std::time::Duration;

pub(crate) use link::Topic;
pub(crate) use team::{Team, Wishes, decode, encode, unreadable, unsendable};
pub use tickets::Turn;
pub(crate) use tickets::{Tickets, ticket};

use crate::{Error, ErrorKind};

/// Several heartbeats fit in it.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

/// The processes that run one pipeline together, and which of them this one is.
///
/// Start the same program once for each address. Each gives its own sink a part of the results.
///
/// ```
/// use fuseline::prelude::*;
/// # let free = || std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
/// # let addresses = [free(), free()];
///
/// let process = move |index| {
///     pipeline!(0..100_u32 | key_by(|n| n % 10) | window(count 10) | aggregate(Sum))
///         .cluster(Cluster::new(addresses, index))
///         .collect()
/// };
/// // Here a thread stands in for the second machine.
/// let second = std::thread::spawn(move || process(1));
/// let sums = [process(0)?, second.join().unwrap()?].concat();
/// assert_eq!(sums.len(), 10);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "give it to a pipeline with `.cluster(…)`"]
pub struct Cluster {
    addresses: Vec<String>,
    index: usize,
    secret: Vec<u8>,
    timeout: Duration,
}

impl Cluster {
    /// `addresses` are `host:port`, in the same order for every process. This one listens on the one
    /// at `index`.
    pub fn new(addresses: impl IntoIterator<Item: ToString>, index: usize) -> Self {
        Self {
            addresses: addresses.into_iter().map(|to| to.to_string()).collect(),
            index,
            secret: Vec::new(),
            timeout: Duration::from_secs(30),
        }
    }

    /// Admits only processes that know `secret`, which itself is never sent. It is required unless
    /// every address is loopback. Traffic is not encrypted.
    ///
    /// ```
    /// let cluster = fuseline::Cluster::new(["node-a:7000", "node-b:7000"], 0).secret("7f3c…");
    /// assert!(!format!("{cluster:?}").contains("7f3c"));
    /// ```
    pub fn secret(mut self, secret: impl AsRef<[u8]>) -> Self {
        self.secret = secret.as_ref().into();
        self
    }

    /// How long another process may take to start, or be silent, before the run fails. The default
    /// is 30 seconds, and the least is one.
    ///
    /// ```
    /// # use fuseline::prelude::*;
    /// # let free = || std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    /// # let addresses = [free(), free()];
    /// let cluster = Cluster::new(addresses, 0).timeout(std::time::Duration::from_secs(1));
    /// let error = pipeline!(0..3).cluster(cluster).collect().unwrap_err();
    /// assert!(error.to_string().contains("has not joined within 1s"));
    /// ```
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// This process's index, and how many there are.
    pub(crate) fn seat(&self) -> (usize, usize) {
        (self.index, self.addresses.len())
    }

    /// How a message names a process.
    fn name(&self, index: usize) -> String {
        format!("process {index} ({})", self.addresses[index])
    }

    fn check(&self) -> Result<(), Error> {
        let (index, count) = self.seat();
        if index >= count {
            let message = format_args!("a cluster of {count} addresses has no process {index}");
            return Err(Error::invalid(message).with_mend("count the index from 0"));
        }
        for (number, address) in self.addresses.iter().enumerate() {
            let parts = address.rsplit_once(':');
            if !parts
                .is_some_and(|(host, port)| !host.is_empty() && port.parse().unwrap_or(0_u16) > 0)
            {
                let message = format_args!("the cluster's address {address:?} is not `host:port`");
                return Err(Error::invalid(message));
            }
            if self.addresses[..number].contains(address) {
                let message = format_args!("the cluster has the address {address} twice");
                return Err(Error::invalid(message).with_mend("give each process its own"));
            }
        }
        if self.timeout < SHORTEST_TIMEOUT {
            return Err(Error::invalid("the cluster's `.timeout` is under a second"));
        }
        let is_loopback = |address: &&String| {
            let found = address.to_socket_addrs();
            found.is_ok_and(|mut found| found.all(|found| found.ip().is_loopback()))
        };
        if self.secret.is_empty()
            && let Some(address) = self.addresses.iter().find(|address| !is_loopback(address))
        {
            let message = format_args!("the cluster has no secret, and {address} is not loopback");
            return Err(
                Error::invalid(message).with_mend("give every process the same `.secret(…)`")
            );
        }
        Ok(())
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("addresses", &self.addresses)
            .field("index", &self.index)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

/// Another process is missing, has failed, or does not agree with this one.
pub(crate) fn failure(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Cluster, message)
}
