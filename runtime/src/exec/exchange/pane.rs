//! What a chunk has of one pane: each key's part or, if parts cannot be merged, a *list* of its records.
//!
//! In a list the keys have been looked up, which is most of a record's cost. The partition then only
//! adds the records to its own parts, in arrival order.

use std::convert::Infallible;

use crate::Timestamp;
use crate::aggregate::Arrival;
use crate::flow::Flow;
use crate::hints::{fetch, fetch_to_write};
use crate::operator::{Key, Operator, Output, Soon, Table};
use crate::radix::Groups;

pub(super) const NO_PANE: u64 = u64::MAX;

#[repr(align(64))]
pub(super) struct Pane<K, O: Operator<K>> {
    pub(super) number: u64,
    /// Counted only for an operator that counts late records.
    pub(super) records: u32,
    /// The time of its first record, and that record's position in the piece.
    pub(super) time: Timestamp,
    pub(super) index: u32,
    /// Each key's first position in the piece, and its part.
    pub(super) parts: Table<K, (u64, O::Part)>,
    /// In place of parts: each key's first position, and the records with their keys' slots.
    keys: Table<K, u32>,
    list: Vec<(u32, O::In)>,
    /// Beside the list, if the operator needs them.
    positions: Vec<u32>,
}

impl<K, O: Operator<K>> Default for Pane<K, O> {
    fn default() -> Self {
        Self {
            number: NO_PANE,
            records: 0,
            time: Timestamp::MIN,
            index: 0,
            parts: Table::default(),
            keys: Table::default(),
            list: Vec::new(),
            positions: Vec::new(),
        }
    }
}

impl<K: Key, O: Operator<K>> Pane<K, O> {
    /// Makes an empty one the pane of the record at `time` and `index`.
    pub(super) fn open(mut self, number: u64, time: Timestamp, index: u32) -> Self {
        (self.number, self.records, self.time, self.index) = (number, 0, time, index);
        self.parts.set_roomy(true);
        self.keys.set_roomy(true);
        self
    }

    /// Finds a key, for a record that is to be added. A new one takes a position from `len`.
    #[inline(always)]
    pub(super) fn seat(
        &mut self,
        (operator, state): (&O, &mut O::State),
        (hash, key): (u64, &K),
        len: &mut u32,
    ) -> Seat<'_, K, O> {
        let mut take_position = move || std::mem::replace(len, *len + 1);
        if !O::MERGES_PARTS {
            let own = O::LISTS_POSITIONS.then(&mut take_position);
            if let Some(own) = own {
                self.positions.push(own);
            }
            let (slot, _) = self
                .keys
                .hashed_entry(hash, key, move || own.unwrap_or_else(take_position));
            return Seat::Listed(slot as u32, &mut self.list);
        }
        if O::COUNTS_LATE {
            self.records += 1;
        }
        let create = move || (take_position().into(), operator.new_part(state));
        Seat::Part(&mut self.parts.hashed_entry(hash, key, create).1.1)
    }

    /// Puts it among `panes`, in order of position.
    pub(super) fn file(self, panes: &mut Vec<Self>) {
        panes.insert(
            panes.partition_point(|other| other.index < self.index),
            self,
        );
    }

    /// Gives `next` its index, which is in this core's cache and is seldom needed again.
    pub(super) fn pass_index_to(&mut self, next: &mut Self) {
        match O::MERGES_PARTS {
            true => next.parts.trade_index(&mut self.parts),
            false => next.keys.trade_index(&mut self.keys),
        }
    }

    /// Empties its parts through `each`, with positions that count from `base`. A pane is late as a whole,
    /// so its first part can answer for all its records. `each` also sees the parts still to come.
    #[inline]
    pub(super) fn drain(
        &mut self,
        base: u64,
        mut each: impl FnMut(&K, (O::Part, u32), Arrival, &[(K, (u64, O::Part))]) -> Flow,
    ) -> Flow {
        let (time, mut records) = (self.time, self.records);
        self.parts.drain_ahead(|key, (index, part), coming| {
            let position = base + index;
            each(
                key,
                (part, std::mem::take(&mut records)),
                Arrival { time, position },
                coming,
            )
        })
    }

    /// Gives the operator all that it holds, if that can be done at once. Returns how many keys had
    /// to be looked up.
    #[inline(never)]
    pub(super) fn hand_over(&mut self, operator: &O, state: &mut O::State, base: u64) -> usize {
        if O::MERGES_PARTS {
            if base > 0 {
                self.parts
                    .slots()
                    .iter_mut()
                    .for_each(|(_, (rank, _))| *rank += base);
            }
            operator.adopt(state, self.time, &mut self.parts);
            return self.parts.len();
        }
        let looked_up = self.keys.len();
        let Some(mut parts) = operator.lend_pane(state, self.time) else {
            return self.list.len();
        };
        let is_new = parts.len() == 0;
        // Each key's position gives way to its slot among the parts.
        for (key, index) in self.keys.slots() {
            let mut create = || (base + u64::from(*index), operator.new_part(state));
            *index = if is_new {
                parts.push(key, create())
            } else {
                parts.entry(key, create).0
            } as u32;
        }
        let (slots, entries, mut list) = (self.keys.slots(), parts.slots(), self.list.drain(..));
        let mut positions = self.positions.iter();
        while let Some((key, value)) = list.next() {
            fetch(list.as_slice().as_ptr().wrapping_byte_add(1024));
            let (_, (_, part)) = &mut entries[slots[key as usize].1 as usize];
            let index = if O::LISTS_POSITIONS {
                positions.next()
            } else {
                None
            };
            let position = index.map_or(0, |&index| base + u64::from(index));
            operator.add_to_part(
                part,
                value,
                Arrival {
                    time: self.time,
                    position,
                },
            );
        }
        drop(list);
        operator.adopt(state, self.time, &mut parts);
        self.clear();
        looked_up
    }

    /// Fires a list that is whole, key by key. Parts that own memory are then filled and used up one at a
    /// time, in the cache.
    #[inline(never)]
    pub(super) fn fire_groups(
        &mut self,
        (operator, state): (&O, &mut O::State),
        groups: &mut Groups<O::In>,
        watermark: Timestamp,
        out: &mut impl Output<K, O::Out>,
    ) -> Flow {
        let keys = self.keys.slots();
        let groups = groups.of(&mut self.list, keys.len());
        operator.fire_groups(
            state,
            [self.time, watermark],
            keys.iter().map(|(key, _)| key).zip(groups),
            out,
        )
    }

    /// Feeds one by one what could not be [handed over](Self::hand_over).
    #[inline(never)]
    pub(super) fn feed(
        &mut self,
        operator: &O,
        state: &mut O::State,
        base: u64,
        out: &mut impl Output<K, O::Out>,
    ) -> Flow {
        if O::MERGES_PARTS {
            let is_large = operator.len(state) > Soon::FROM;
            // `hand_over` has added the base.
            return self.drain(0, |key, part, first, coming| {
                if is_large {
                    Soon::among(
                        coming,
                        #[inline(always)]
                        |(key, _), when| operator.foresee(state, key, first.time, when),
                    );
                }
                operator.part(state, key, part, first, out)
            });
        }
        for (place, (slot, value)) in self.list.drain(..).enumerate() {
            let (key, first) = self.keys.get(slot as usize);
            let index = *self.positions.get(place).unwrap_or(first);
            let first = Arrival {
                time: self.time,
                position: base + u64::from(index),
            };
            operator.record(state, key, value, first, out)?;
        }
        self.clear();
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.positions.clear();
        let Ok(()) = match O::MERGES_PARTS {
            true => self.parts.drain::<Infallible>(|_, _| Ok(())),
            false => self.keys.drain::<Infallible>(|_, _| Ok(())),
        };
    }
}

/// Where a record goes in its pane. The key is read first, since the value uses the record up.
pub(super) enum Seat<'a, K, O: Operator<K>> {
    Part(&'a mut O::Part),
    Listed(u32, &'a mut Vec<(u32, O::In)>),
}

impl<K, O: Operator<K>> Seat<'_, K, O> {
    #[inline(always)]
    pub(super) fn fill(self, operator: &O, value: O::In, time: Timestamp) {
        match self {
            Self::Part(part) if O::MERGES_PARTS => {
                operator.add_to_part(part, value, Arrival { time, position: 0 })
            }
            Self::Listed(slot, list) if !O::MERGES_PARTS => {
                fetch_to_write(list.as_ptr_range().end.wrapping_byte_add(512));
                list.push((slot, value));
            }
            _ => unreachable!(),
        }
    }
}
