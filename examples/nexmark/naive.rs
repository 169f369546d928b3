//! The same queries with all events at hand: no watermarks, timers or threads.

use std::collections::{BTreeMap, HashMap, HashSet};

use nexmark::event::{Auction, Bid, Event, Person};

use crate::queries::{CATEGORY, Id, STATES, bid, is_valid};

fn bids(events: &[Event]) -> impl Iterator<Item = &Bid> {
    events.iter().filter_map(bid)
}

fn people(events: &[Event]) -> impl Iterator<Item = &Person> {
    events.iter().filter_map(|event| match event {
        Event::Person(person) => Some(person),
        _ => None,
    })
}

fn auctions(events: &[Event]) -> impl Iterator<Item = &Auction> {
    events.iter().filter_map(|event| match event {
        Event::Auction(auction) => Some(auction),
        _ => None,
    })
}

fn group<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

fn window_start(time: u64, size: u64) -> i64 {
    (time - time % size) as i64
}

pub fn q0(events: &[Event]) -> Vec<&Bid> {
    bids(events).collect()
}

pub fn q1(events: &[Event]) -> Vec<(Id, Id, f64)> {
    bids(events)
        .map(|b| (b.auction, b.bidder, 0.908 * b.price as f64))
        .collect()
}

pub fn q2(events: &[Event]) -> Vec<(Id, usize)> {
    bids(events)
        .filter(|b| b.auction % 123 == 0)
        .map(|b| (b.auction, b.price))
        .collect()
}

pub fn q3(events: &[Event]) -> Vec<(&str, &str, &str, Id)> {
    let locals: HashMap<_, _> = people(events)
        .filter(|p| STATES.contains(&&*p.state))
        .map(|p| (p.id, p))
        .collect();
    auctions(events)
        .filter(|auction| auction.category == CATEGORY)
        .filter_map(|auction| {
            locals
                .get(&auction.seller)
                .map(|p| (&*p.name, &*p.city, &*p.state, auction.id))
        })
        .collect()
}

/// Only the last average of each category.
pub fn q4(events: &[Event]) -> Vec<(Id, f64)> {
    let bids = group(bids(events).map(|bid| (bid.auction, bid)));
    let winning = auctions(events).filter_map(|auction| {
        let valid = bids
            .get(&auction.id)?
            .iter()
            .filter(|bid| is_valid(bid, auction));
        Some((auction.category, valid.map(|bid| bid.price).max()?))
    });
    let mean = |prices: Vec<usize>| prices.iter().sum::<usize>() as f64 / prices.len() as f64;
    group(winning)
        .into_iter()
        .map(|(category, prices)| (category, mean(prices)))
        .collect()
}

pub fn q5(events: &[Event]) -> Vec<(i64, Id, u64)> {
    let mut windows = BTreeMap::<i64, HashMap<Id, u64>>::new();
    for bid in bids(events) {
        for end in (1..=5).map(|slides| window_start(bid.date_time, 2_000) + slides * 2_000) {
            *windows
                .entry(end)
                .or_default()
                .entry(bid.auction)
                .or_default() += 1;
        }
    }
    let mut hottest = Vec::new();
    for (end, counts) in windows {
        let most = counts.values().copied().max();
        hottest.extend(
            counts
                .into_iter()
                .filter(|&(_, count)| Some(count) == most)
                .map(|(auction, count)| (end, auction, count)),
        );
    }
    hottest
}

pub fn q7(events: &[Event]) -> Vec<&Bid> {
    let mut highest = Vec::new();
    for bids in
        group(bids(events).map(|bid| (window_start(bid.date_time, 10_000), bid))).into_values()
    {
        let most = bids.iter().map(|bid| bid.price).max();
        highest.extend(bids.into_iter().filter(|bid| Some(bid.price) == most));
    }
    highest
}

pub fn q8(events: &[Event]) -> Vec<(Id, &str, i64)> {
    let sellers: HashSet<_> = auctions(events)
        .map(|a| (a.seller, window_start(a.date_time, 10_000)))
        .collect();
    people(events)
        .map(|p| (p.id, &*p.name, window_start(p.date_time, 10_000)))
        .filter(|&(id, _, start)| sellers.contains(&(id, start)))
        .collect()
}

pub fn q11(events: &[Event]) -> Vec<(Id, i64, i64, u64)> {
    let mut sessions = Vec::new();
    for (bidder, mut times) in group(bids(events).map(|bid| (bid.bidder, bid.date_time as i64))) {
        times.sort_unstable();
        let runs = times.chunk_by(|earlier, later| later - earlier <= 10_000);
        sessions.extend(runs.map(|run| {
            (
                bidder,
                run[0],
                run[run.len() - 1] + 10_000,
                run.len() as u64,
            )
        }));
    }
    sessions
}
