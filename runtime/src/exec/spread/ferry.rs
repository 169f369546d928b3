//! Carries one round's records to their processes, and puts what arrives in order.

use std::collections::VecDeque;
use std::mem::take;

use serde::{Deserialize, Serialize};

use crate::checkpoint::Storable;
use crate::checkpoint::codec::{Block, Misfit, Reader, Writer};
use crate::cluster::{Topic, Turn, decode, encode, unreadable, unsendable};
use crate::exec::Run;
use crate::flow::{Event, Flow};
use crate::place::Origin;
use crate::{Error, Timestamp};

/// What every process is told of one process's events, wherever they go. So all give an event the
/// same position.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Each turn, and how many events in a row have it.
    turns: Vec<(Turn, u64)>,
    /// The name and unit of each input that they come from.
    inputs: Vec<(String, String)>,
    /// This process's numbers for those, and the place among them of the last event's.
    #[serde(skip)]
    numbers: (Vec<usize>, usize),
}

impl Manifest {
    /// Returns the place of the event's input, from 1; 0 if it has none.
    #[inline]
    fn list(&mut self, turn: Turn, origin: Origin, run: &Run) -> usize {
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

/// An event's index among all of its sender's, its time, and its number in its input.
#[derive(Clone, Copy, Default)]
struct Stamp {
    index: u64,
    time: i64,
    number: i64,
}

/// A [`Stamp`] less the one before it, the input, and the record unless it is a watermark.
type OnWire<T> = (u64, i64, i64, usize, Option<T>);

/// The events for one other process.
#[derive(Default)]
struct Parcel {
    writer: Writer,
    last: Stamp,
}

impl Parcel {
    #[inline]
    fn put<T: Storable>(
        &mut self,
        index: u64,
        input: usize,
        event: &Event<T>,
    ) -> Result<(), Misfit> {
        let (time, number) = (event.time.as_nanos(), event.origin.number().cast_signed());
        let last = std::mem::replace(
            &mut self.last,
            Stamp {
                index,
                time,
                number,
            },
        );
        self.writer.put::<OnWire<&T>>(&(
            index - last.index,
            time.wrapping_sub(last.time),
            number - last.number,
            input,
            event.record.as_ref(),
        ))
    }
}

/// Reads a [`Parcel`].
struct Unpacker<'a> {
    reader: Reader<'a>,
    last: Stamp,
    /// The origin of number 0 in each input.
    inputs: Vec<Origin>,
}

impl<'a> Unpacker<'a> {
    fn new(parcel: &'a Block, inputs: Vec<(String, String)>, run: &Run) -> Self {
        let adopt = |name| run.team().adopt(name, &run.inputs);
        Self {
            reader: Reader::new(&parcel.0),
            last: Stamp::default(),
            inputs: [Origin::NONE]
                .into_iter()
                .chain(inputs.into_iter().map(adopt))
                .collect(),
        }
    }

    #[inline]
    fn next<T: Storable>(&mut self) -> Result<Option<(u64, Event<T>)>, Misfit> {
        if !self.reader.has_more() {
            return Ok(None);
        }
        let ((index, time, number, input, record), last): (OnWire<T>, _) =
            (self.reader.get()?, self.last);
        self.last = Stamp {
            index: last.index + index,
            time: last.time.wrapping_add(time),
            number: last.number + number,
        };
        let origin = self.inputs[input].offset(self.last.number.cast_unsigned());
        let time = Timestamp::from_nanos(self.last.time);
        Ok(Some((
            self.last.index,
            Event {
                record,
                time,
                origin,
            },
        )))
    }
}

/// One process's events of one round, on their way out.
pub(super) struct Ferry<T> {
    manifest: Manifest,
    len: u64,
    parcels: Vec<Parcel>,
    here: usize,
    /// Those that stay, with their indexes. They are never encoded.
    own: VecDeque<(u64, Event<T>)>,
}

impl<T: Storable> Ferry<T> {
    pub(super) fn new(run: &Run) -> Self {
        Self {
            manifest: Manifest::default(),
            len: 0,
            parcels: (0..run.team().processes)
                .map(|_| Parcel::default())
                .collect(),
            here: run.team().index,
            own: VecDeque::new(),
        }
    }

    /// Takes the next event, for the process `to` or else for all. Turns must not go back.
    #[inline]
    pub(super) fn load(
        &mut self,
        turn: Turn,
        event: Event<T>,
        to: Option<usize>,
        run: &Run,
    ) -> Result<(), Error> {
        let (index, input) = (self.len, self.manifest.list(turn, event.origin, run));
        self.len += 1;
        let addressees = to.map_or(0..self.parcels.len(), |to| to..to + 1);
        for to in addressees.clone().filter(|&to| to != self.here) {
            self.parcels[to]
                .put(index, input, &event)
                .map_err(unsendable)?;
        }
        if addressees.contains(&self.here) {
            self.own.push_back((index, event));
        }
        Ok(())
    }

    /// Exchanges them for what all processes have for this one: a manifest and a parcel from each.
    pub(super) fn cross(&mut self, run: &Run) -> Result<Vec<Vec<Block>>, Error> {
        let manifest = encode(&take(&mut self.manifest))?;
        self.len = 0;
        let letter = |parcel: &mut Parcel| vec![manifest.clone(), take(parcel).writer.finish()];
        run.team()
            .exchange(Topic::Rows, self.parcels.iter_mut().map(letter).collect())
    }

    /// Gives each event that has come and its position, in order. `position` moves past the events of
    /// all processes.
    pub(super) fn unload(
        &mut self,
        letters: &[Vec<Block>],
        position: &mut u64,
        run: &Run,
        mut each: impl FnMut(u64, Event<T>) -> Flow,
    ) -> Flow {
        let (mut unpackers, turns) = sort_turns(letters, run)?;
        let mut own = self.own.drain(..);
        let mut next_from = |from: usize| match from == self.here {
            true => Ok(own.next()),
            false => unpackers[from].next().map_err(unreadable),
        };
        let mut fronts = (0..letters.len())
            .map(&mut next_from)
            .collect::<Result<Vec<_>, _>>()?;
        for (_, from, indexes) in turns {
            while let Some((index, event)) = fronts[from].take_if(|(index, _)| *index < indexes.end)
            {
                each(*position + index - indexes.start, event)?;
                fronts[from] = next_from(from)?;
            }
            *position += indexes.end - indexes.start;
        }
        Ok(())
    }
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
        unpackers.push(Unpacker::new(&letter[1], inputs, run));
        for (turn, len) in manifest.turns {
            turns.push((turn, from, start..start + len));
            start += len;
        }
    }
    turns.sort_by_key(|&(turn, ..)| turn);
    Ok((unpackers, turns))
}

/// Events that wait for their turn, as a checkpoint holds them.
pub(super) fn stow<T: Storable>(
    waiting: &[(Turn, Event<T>)],
    run: &Run,
) -> Result<(Manifest, Block), Misfit> {
    let (mut manifest, mut parcel) = (Manifest::default(), Parcel::default());
    for ((turn, event), index) in waiting.iter().zip(0..) {
        parcel.put(index, manifest.list(*turn, event.origin, run), event)?;
    }
    Ok((manifest, parcel.writer.finish()))
}

/// Undoes [`stow`].
pub(super) fn unstow<T: Storable>(
    stowed: &Block,
    run: &Run,
) -> Result<Vec<(Turn, Event<T>)>, Misfit> {
    let (manifest, parcel): (Manifest, Block) = stowed.get()?;
    let (mut unpacker, mut waiting) = (Unpacker::new(&parcel, manifest.inputs, run), Vec::new());
    for (turn, len) in manifest.turns {
        for _ in 0..len {
            waiting.extend(unpacker.next()?.map(|(_, event)| (turn, event)));
        }
    }
    Ok(waiting)
}
