//! Events as they travel between processes, and as a checkpoint holds those that wait to.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::checkpoint::Storable;
use crate::checkpoint::codec::{Block, Misfit, Reader, Writer};
use crate::cluster::Turn;
use crate::exec::Run;
use crate::flow::Event;
use crate::place::Origin;

/// What every process is told of one process's events, wherever they go. So all give an event the
/// same position.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Each turn, and how many events in a row have it.
    pub(super) turns: Vec<(Turn, u64)>,
    /// The name and unit of each input that they come from.
    pub(super) inputs: Vec<(String, String)>,
    /// This process's numbers for those, and the place among them of the last event's.
    #[serde(skip)]
    numbers: (Vec<usize>, usize),
}

impl Manifest {
    /// Returns the place of the event's input, from 1; 0 if it has none.
    #[inline]
    pub(super) fn list(&mut self, turn: Turn, origin: Origin, run: &Run) -> usize {
        match self.turns.last_mut() {
            Some((last, count)) if *last == turn => *count += 1,
            _ => self.turns.push((turn, 1)),
        }
        let (numbers, last) = &self.numbers;
        match numbers.get(*last) {
            Some(&number) if number == origin.input() => last + 1,
            _ => self.list_input(origin, run),
        }
    }

    #[cold]
    fn list_input(&mut self, origin: Origin, run: &Run) -> usize {
        let (numbers, last) = &mut self.numbers;
        *last = match numbers.iter().rposition(|&number| number == origin.input()) {
            Some(place) => place,
            None => {
                let Some(name) = run.inputs.name(origin) else {
                    return 0;
                };
                self.inputs.push(name);
                numbers.push(origin.input());
                numbers.len() - 1
            }
        };
        *last + 1
    }
}

/// All of an event but its record. They are kept apart because a record is slow to move.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    /// Among all of its sender's events.
    pub(super) index: u64,
    pub(super) time: Timestamp,
    pub(super) origin: Origin,
    pub(super) has_record: bool,
}

/// The events for one other process. Each is how its stamp differs from the one before, in four
/// numbers, and then its record.
#[derive(Default)]
pub(super) struct Parcel {
    writer: Writer,
    last: Stamp,
}

impl Parcel {
    /// `input` is what the manifest has said of it.
    #[inline(always)]
    pub(super) fn put<T: Storable>(
        &mut self,
        stamp: Stamp,
        input: usize,
        record: Option<&T>,
    ) -> Result<(), Misfit> {
        self.put_stamp(stamp, input);
        record.map_or(Ok(()), |record| self.writer.put(record))
    }

    #[inline]
    fn put_stamp(&mut self, stamp: Stamp, input: usize) {
        let (last, writer) = (std::mem::replace(&mut self.last, stamp), &mut self.writer);
        writer.number(stamp.index - last.index);
        writer.number(zigzag(
            stamp.time.as_nanos().wrapping_sub(last.time.as_nanos()),
        ));
        writer.number(zigzag(
            stamp
                .origin
                .number()
                .wrapping_sub(last.origin.number())
                .cast_signed(),
        ));
        writer.number((input as u64) << 1 | u64::from(stamp.has_record));
    }

    /// Leaves it empty, with room for as much again.
    pub(super) fn close(&mut self) -> Block {
        let block = std::mem::take(self).writer.finish();
        self.writer.reserve(block.0.len());
        block
    }
}

/// Keeps numbers near zero small, whatever their sign.
#[inline]
fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63).cast_unsigned()
}

#[inline]
fn unzigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ (number & 1).cast_signed().wrapping_neg()
}

/// Reads a [`Parcel`].
pub(super) struct Unpacker<'a> {
    reader: Reader<'a>,
    /// That of the next event, or of the last with the index `u64::MAX`.
    pub(super) stamp: Stamp,
    /// The origin of number 0 in each input.
    inputs: Vec<Origin>,
}

impl<'a> Unpacker<'a> {
    pub(super) fn new(
        parcel: &'a Block,
        inputs: Vec<(String, String)>,
        run: &Run,
    ) -> Result<Self, Misfit> {
        let adopt = |name| run.team().adopt(name, &run.inputs);
        let mut unpacker = Self {
            reader: Reader::new(&parcel.0),
            stamp: Stamp::default(),
            inputs: [Origin::NONE]
                .into_iter()
                .chain(inputs.into_iter().map(adopt))
                .collect(),
        };
        unpacker.advance().map(|()| unpacker)
    }

    /// To be called once if the stamp has a record.
    #[inline(always)]
    pub(super) fn record<T: Storable>(&mut self) -> Result<T, Misfit> {
        self.reader.get()
    }

    #[inline]
    pub(super) fn advance(&mut self) -> Result<(), Misfit> {
        let Self {
            reader,
            stamp,
            inputs,
        } = self;
        if !reader.has_more() {
            stamp.index = u64::MAX;
            return Ok(());
        }
        stamp.index += reader.number()?;
        stamp.time = Timestamp::from_nanos(
            stamp
                .time
                .as_nanos()
                .wrapping_add(unzigzag(reader.number()?)),
        );
        let number = stamp
            .origin
            .number()
            .wrapping_add_signed(unzigzag(reader.number()?));
        let input = reader.number()?;
        let Some(first) = inputs.get((input >> 1) as usize) else {
            return Err(Misfit::new("it has left a part of a record unread"));
        };
        (stamp.origin, stamp.has_record) = (first.offset(number), input & 1 == 1);
        Ok(())
    }
}

/// Events that wait for their turn, as a checkpoint holds them.
pub(super) fn stow<T: Storable>(
    waiting: &[(Turn, Event<T>)],
    run: &Run,
) -> Result<(Manifest, Block), Misfit> {
    let (mut manifest, mut parcel) = (Manifest::default(), Parcel::default());
    for (
        &(
            turn,
            Event {
                ref record,
                time,
                origin,
            },
        ),
        index,
    ) in waiting.iter().zip(0..)
    {
        let stamp = Stamp {
            index,
            time,
            origin,
            has_record: record.is_some(),
        };
        parcel.put(stamp, manifest.list(turn, origin, run), record.as_ref())?;
    }
    Ok((manifest, parcel.writer.finish()))
}

/// Undoes [`stow`].
pub(super) fn unstow<T: Storable>(
    stowed: &Block,
    run: &Run,
) -> Result<Vec<(Turn, Event<T>)>, Misfit> {
    let (manifest, parcel): (Manifest, Block) = stowed.get()?;
    let (mut unpacker, mut waiting) = (Unpacker::new(&parcel, manifest.inputs, run)?, Vec::new());
    for (turn, len) in manifest.turns {
        for _ in 0..len {
            let Stamp {
                time,
                origin,
                has_record,
                ..
            } = unpacker.stamp;
            let record = has_record.then(|| unpacker.record()).transpose()?;
            waiting.push((
                turn,
                Event {
                    record,
                    time,
                    origin,
                },
            ));
            unpacker.advance()?;
        }
    }
    Ok(waiting)
}
