//! Carries one round's records to their processes, and puts what arrives in order.

use std::mem::take;
use std::rc::Rc;

use super::parcel::{Manifest, Parcel, Stamp, Unpacker};
use crate::checkpoint::Storable;
use crate::checkpoint::codec::Block;
use crate::cluster::{Topic, Turn, decode, encode, unreadable, unsendable};
use crate::exec::Run;
use crate::flow::{Flow, Meta};
use crate::place::Origin;
use crate::{Error, Timestamp};

/// One process's events of one round, on their way out. Their turns must not go back.
pub(super) struct Ferry<T> {
    manifest: Manifest,
    pub(super) len: u64,
    parcels: Vec<Parcel>,
    here: usize,
    /// Those that stay. They are never encoded.
    own_stamps: Vec<Stamp>,
    own_records: Vec<T>,
    run: Rc<Run>,
}

/// Takes what a [`Ferry`] has brought.
pub(super) trait Landing<T> {
    /// `position` is the record's among the events of all processes.
    fn record(&mut self, record: T, position: u64, meta: Meta<'_>) -> Flow;

    fn watermark(&mut self, watermark: Timestamp, origin: Origin) -> Flow;
}

impl<T: Storable> Ferry<T> {
    pub(super) fn new(run: &Rc<Run>) -> Self {
        Self {
            manifest: Manifest::default(),
            len: 0,
            parcels: (0..run.team().processes)
                .map(|_| Parcel::default())
                .collect(),
            here: run.team().index,
            own_stamps: Vec::new(),
            own_records: Vec::new(),
            run: Rc::clone(run),
        }
    }

    #[inline(always)]
    fn stamp(
        &mut self,
        turn: Turn,
        time: Timestamp,
        origin: Origin,
        has_record: bool,
    ) -> (Stamp, usize) {
        self.len += 1;
        let stamp = Stamp {
            index: self.len - 1,
            time,
            origin,
            has_record,
        };
        (stamp, self.manifest.list(turn, origin, &self.run))
    }

    #[inline(always)]
    pub(super) fn load_record(&mut self, turn: Turn, record: T, meta: Meta<'_>, to: usize) -> Flow {
        let (stamp, input) = self.stamp(turn, meta.time, meta.origin, true);
        if to != self.here {
            return Ok(self.parcels[to]
                .put(stamp, input, Some(&record))
                .map_err(unsendable)?);
        }
        self.own_stamps.push(stamp);
        self.own_records.push(record);
        Ok(())
    }

    /// It goes to the first `processes`.
    pub(super) fn load_watermark(
        &mut self,
        turn: Turn,
        watermark: Timestamp,
        origin: Origin,
        processes: usize,
    ) -> Flow {
        let (stamp, input) = self.stamp(turn, watermark, origin, false);
        for (to, parcel) in self.parcels.iter_mut().enumerate().take(processes) {
            if to == self.here {
                self.own_stamps.push(stamp);
            } else {
                parcel.put::<T>(stamp, input, None).map_err(unsendable)?;
            }
        }
        Ok(())
    }

    /// Exchanges them for what all processes have for this one: a manifest and a parcel from each.
    pub(super) fn cross(&mut self) -> Result<Vec<Vec<Block>>, Error> {
        let manifest = encode(&take(&mut self.manifest))?;
        self.len = 0;
        let letter = |parcel: &mut Parcel| vec![manifest.clone(), parcel.close()];
        self.run
            .team()
            .exchange(Topic::Rows, self.parcels.iter_mut().map(letter).collect())
    }

    /// Gives each event that has come, in order. `position` moves past the events of all processes.
    pub(super) fn unload(
        &mut self,
        letters: &[Vec<Block>],
        position: &mut u64,
        landing: &mut impl Landing<T>,
    ) -> Flow {
        let (mut unpackers, turns) = sort_turns(letters, &self.run)?;
        let (mut own_stamps, mut own_records) = (
            self.own_stamps.drain(..).peekable(),
            self.own_records.drain(..),
        );
        for (_, from, indexes) in turns {
            let first = position.wrapping_sub(indexes.start);
            *position += indexes.end - indexes.start;
            if from == self.here {
                while let Some(stamp) = own_stamps.next_if(|stamp| stamp.index < indexes.end) {
                    land(
                        stamp,
                        first,
                        || Ok(own_records.next().expect("each has its stamp")),
                        landing,
                    )?;
                }
                continue;
            }
            let unpacker = &mut unpackers[from];
            while unpacker.stamp.index < indexes.end {
                land(
                    unpacker.stamp,
                    first,
                    || unpacker.record().map_err(unreadable),
                    landing,
                )?;
                unpacker.advance().map_err(unreadable)?;
            }
        }
        Ok(())
    }
}

/// `first` is the position that the index 0 would have.
#[inline(always)]
fn land<T>(
    stamp: Stamp,
    first: u64,
    record: impl FnOnce() -> Result<T, Error>,
    landing: &mut impl Landing<T>,
) -> Flow {
    if !stamp.has_record {
        return landing.watermark(stamp.time, stamp.origin);
    }
    landing.record(
        record()?,
        first.wrapping_add(stamp.index),
        Meta::new(stamp.time, stamp.origin),
    )
}

/// The indexes of one process's events that have one turn.
type Listed = (Turn, usize, std::ops::Range<u64>);

fn sort_turns<'a>(
    letters: &'a [Vec<Block>],
    run: &Run,
) -> Result<(Vec<Unpacker<'a>>, Vec<Listed>), Error> {
    let (mut unpackers, mut turns) = (Vec::new(), Vec::new());
    for (from, letter) in letters.iter().enumerate() {
        let (manifest, mut start): (Manifest, _) = (decode(&letter[0])?, 0);
        let inputs = if from == run.team().index {
            Vec::new()
        } else {
            manifest.inputs
        };
        unpackers.push(Unpacker::new(&letter[1], inputs, run).map_err(unreadable)?);
        for (turn, len) in manifest.turns {
            turns.push((turn, from, start..start + len));
            start += len;
        }
    }
    turns.sort_by_key(|&(turn, ..)| turn);
    Ok((unpackers, turns))
}
