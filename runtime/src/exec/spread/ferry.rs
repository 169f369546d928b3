//! Carries one round's records to their processes, and puts what arrives in order.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::checkpoint::Storable;
use crate::checkpoint::codec::{Block, Misfit, Writer};
use crate::cluster::{Topic, Turn, decode, encode, unreadable, unsendable};
use crate::exec::Run;
use crate::flow::Event;
use crate::place::Origin;
use crate::{Error, Timestamp};

/// What every process is told of one process's events, wherever they go. So all give an event the
/// same position.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Each turn, and how many events in a row have it.
    turns: Vec<(Turn, u64)>,
    /// The sender's number, the name and the unit of each input that they come from.
    inputs: Vec<(usize, (String, String))>,
}

impl Manifest {
    #[inline]
    fn list(&mut self, turn: Turn, origin: Origin, run: &Run) {
        match self.turns.last_mut() {
            Some((last, count)) if *last == turn => *count += 1,
            _ => self.turns.push((turn, 1)),
        }
        let input = origin.input();
        if input > 0 && !self.inputs.iter().rev().any(|(known, _)| *known == input) {
            self.inputs
                .extend(run.inputs.name(origin).map(|name| (input, name)));
        }
    }
}

/// An event's index, time and place. On the wire, all but the input are less those before them.
#[derive(Clone, Copy, Default)]
struct Stamp {
    index: u64,
    time: i64,
    number: i64,
}

type OnWire<T> = (u64, i64, usize, i64, Option<T>);

/// The events for one other process.
#[derive(Default)]
struct Parcel {
    writer: Writer,
    last: Stamp,
}

impl Parcel {
    #[inline]
    fn put<T: Storable>(&mut self, index: u64, event: &Event<T>) -> Result<(), Misfit> {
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
            event.origin.input(),
            number - last.number,
            event.record.as_ref(),
        ))
    }
}

/// Events with their indexes among all of their sender's.
type Cargo<T> = VecDeque<(u64, Event<T>)>;

fn unpack<T: Storable>(block: &Block, manifest: &Manifest, run: &Run) -> Result<Cargo<T>, Misfit> {
    let adopt = |(input, name): &(usize, (String, String))| {
        (*input, run.team().adopt(name.clone(), &run.inputs))
    };
    let inputs = std::collections::BTreeMap::from_iter(manifest.inputs.iter().map(adopt));
    let (mut cargo, mut last) = (Cargo::new(), Stamp::default());
    for event in block.values::<OnWire<T>>() {
        let (index, time, input, number, record) = event?;
        last = Stamp {
            index: last.index + index,
            time: last.time.wrapping_add(time),
            number: last.number + number,
        };
        let origin = inputs.get(&input).map_or(Origin::NONE, |first| {
            first.offset(last.number.cast_unsigned())
        });
        let time = Timestamp::from_nanos(last.time);
        cargo.push_back((
            last.index,
            Event {
                record,
                time,
                origin,
            },
        ));
    }
    Ok(cargo)
}

/// One process's events of one round, on their way out.
pub(super) struct Ferry<'a, T> {
    manifest: Manifest,
    len: u64,
    parcels: Vec<Parcel>,
    /// Those that stay are never encoded.
    own: Cargo<T>,
    run: &'a Run,
}

impl<'a, T: Storable> Ferry<'a, T> {
    pub(super) fn new(run: &'a Run) -> Self {
        Self {
            manifest: Manifest::default(),
            len: 0,
            parcels: (0..run.team().processes)
                .map(|_| Parcel::default())
                .collect(),
            own: Cargo::new(),
            run,
        }
    }

    /// Takes the next event, for the process `to` or else for all. Turns must not go back.
    #[inline]
    pub(super) fn load(
        &mut self,
        turn: Turn,
        event: Event<T>,
        to: Option<usize>,
    ) -> Result<(), Error> {
        let (index, here) = (self.len, self.run.team().index);
        self.manifest.list(turn, event.origin, self.run);
        self.len += 1;
        let addressees = to.map_or(0..self.parcels.len(), |to| to..to + 1);
        for to in addressees.clone().filter(|&to| to != here) {
            self.parcels[to].put(index, &event).map_err(unsendable)?;
        }
        if addressees.contains(&here) {
            self.own.push_back((index, event));
        }
        Ok(())
    }

    /// Exchanges them for what all processes have for this one.
    pub(super) fn cross(self) -> Result<Arrivals<T>, Error> {
        let (team, manifest) = (self.run.team(), encode(&self.manifest)?);
        let letters = self
            .parcels
            .into_iter()
            .map(|parcel| vec![manifest.clone(), parcel.writer.finish()]);
        let (mut runs, mut cargoes) = (Vec::new(), Vec::new());
        for (from, letter) in team
            .exchange(Topic::Rows, letters.collect())?
            .iter()
            .enumerate()
        {
            let (manifest, mut start): (Manifest, _) = (decode(&letter[0])?, 0);
            cargoes.push(match from == team.index {
                true => Cargo::new(),
                false => unpack(&letter[1], &manifest, self.run).map_err(unreadable)?,
            });
            for (turn, len) in manifest.turns {
                runs.push((turn, from, start..start + len));
                start += len;
            }
        }
        cargoes[team.index] = self.own;
        runs.sort_by_key(|&(turn, ..)| turn);
        Ok(Arrivals { runs, cargoes })
    }
}

/// What has come for this process.
pub(super) struct Arrivals<T> {
    /// The indexes that have one turn and one sender, in order.
    runs: Vec<(Turn, usize, std::ops::Range<u64>)>,
    cargoes: Vec<Cargo<T>>,
}

impl<T> Arrivals<T> {
    /// Gives each event and its position, in order. `position` moves past the events of all processes.
    pub(super) fn unload<E>(
        mut self,
        position: &mut u64,
        mut each: impl FnMut(u64, Event<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        for (_, from, indexes) in self.runs {
            let cargo = &mut self.cargoes[from];
            while cargo.front().is_some_and(|(index, _)| *index < indexes.end)
                && let Some((index, event)) = cargo.pop_front()
            {
                each(*position + index - indexes.start, event)?;
            }
            *position += indexes.end - indexes.start;
        }
        Ok(())
    }
}

/// Events that wait for their turn, as a checkpoint holds them.
pub(super) fn stow<T: Storable>(
    waiting: &[(Turn, Event<T>)],
    run: &Run,
) -> Result<(Manifest, Block), Misfit> {
    let (mut manifest, mut parcel) = (Manifest::default(), Parcel::default());
    for ((turn, event), index) in waiting.iter().zip(0..) {
        manifest.list(*turn, event.origin, run);
        parcel.put(index, event)?;
    }
    Ok((manifest, parcel.writer.finish()))
}

/// Undoes [`stow`].
pub(super) fn unstow<T: Storable>(
    stowed: &Block,
    run: &Run,
) -> Result<Vec<(Turn, Event<T>)>, Misfit> {
    let (manifest, block): (Manifest, Block) = stowed.get()?;
    let events = unpack(&block, &manifest, run)?
        .into_iter()
        .map(|(_, event)| event);
    let turns = manifest
        .turns
        .into_iter()
        .flat_map(|(turn, len)| (0..len).map(move |_| turn));
    Ok(turns.zip(events).collect())
}
