//! One run, spread over the processes of a cluster.
//!
//! Every process has the whole chain of stages, and some of each stream's records. They go through
//! *rounds* together. In a round each reads its share of the source and pushes it down as far as the
//! next [`Crossing`]. A [`Signal::Cross`](super::Signal) then goes down the chain, and at each
//! crossing all processes exchange what they hold: by key before a keyed stage, and to process 0
//! before a stage that must see every record.
//!
//! What arrives is put in the order that a single process would have seen, with every process's
//! watermarks, so the stage behind cannot tell the difference. That order is
//!
//! - for files, by process: in a round each decodes one stretch, and process 0 has the first (`head/rounds`);
//! - for lanes and for the results of a keyed stage, by [`Turn`](crate::cluster::Turn).
//!
//! Between rounds nothing is on the wire, so a checkpoint needs no barriers here either.

mod crossing;
mod ferry;
mod gather;
mod keyed;
mod lockstep;
mod merge;
mod parcel;
mod quay;
mod ticketing;

pub(super) use crossing::Crossing;
pub(super) use keyed::{ByOwner, ByRow, Receiving, Sending};
pub(crate) use lockstep::Lockstep;
pub(crate) use merge::{Cue, Cues};
pub(super) use ticketing::Ticketing;

use super::Run;
use crate::cluster::Team;

impl Run {
    pub(crate) fn team(&self) -> &Team {
        self.team
            .as_ref()
            .expect("a pipeline is armed for a cluster only by `.cluster`")
    }
}
