//! The queries, on one stream of people, auctions and bids.

use std::cmp::Ordering;

use fuseline::prelude::*;
use nexmark::event::{Auction, Bid, Event, Person};

pub type Id = usize;

pub const STATES: [&str; 3] = ["or", "id", "ca"];
pub const CATEGORY: Id = 10;

pub fn bid(event: &Event) -> Option<&Bid> {
    match event {
        Event::Bid(bid) => Some(bid),
        _ => None,
    }
}

fn timed(events: &[Event]) -> impl TimedPipeline<Item = &Event> {
    pipeline! { events | event_time(|event| event.timestamp() in ms, max_delay 0s) }
}

fn person_or_auction(event: &Event) -> Option<Either<&Person, &Auction>> {
    match event {
        Event::Person(person) => Some(Either::Left(person)),
        Event::Auction(auction) => Some(Either::Right(auction)),
        Event::Bid(_) => None,
    }
}

fn seller(either: &Either<&Person, &Auction>) -> Id {
    match either {
        Either::Left(person) => person.id,
        Either::Right(auction) => auction.seller,
    }
}

/// Passes the bids through.
pub fn q0(events: &[Event]) -> impl Pipeline<Item = &Bid> {
    pipeline! { events | filter_map(bid) }
}

/// Each bid's auction, bidder and price in euros.
pub fn q1(events: &[Event]) -> impl Pipeline<Item = (Id, Id, f64)> {
    pipeline! { events | filter_map(bid) | map(|b| (b.auction, b.bidder, 0.908 * b.price as f64)) }
}

/// The prices bid in certain auctions.
pub fn q2(events: &[Event]) -> impl Pipeline<Item = (Id, usize)> {
    pipeline! { events | filter_map(bid) | filter(|b| b.auction % 123 == 0) | project(auction, price) }
}

#[derive(Default)]
struct Seller<'a> {
    person: Option<&'a Person>,
    /// Auctions that came before their seller.
    waiting: Vec<Id>,
}

/// Who in three states sells in one category: a join with no window.
pub fn q3<'a>(events: &'a [Event]) -> impl Pipeline<Item = (&'a str, &'a str, &'a str, Id)> {
    pipeline! {
        events
        | filter_map(person_or_auction)
        | filter(|either| match either {
            Either::Left(person) => STATES.contains(&&*person.state),
            Either::Right(auction) => auction.category == CATEGORY,
        })
        | key_by({seller})
        | process(|_, seller: &mut Seller<'a>, either, ctx| {
            match either {
                Either::Left(person) => seller.person = Some(person),
                Either::Right(auction) => seller.waiting.push(auction.id),
            }
            if let Some(p) = seller.person {
                seller.waiting.drain(..).for_each(|auction| ctx.emit((&*p.name, &*p.city, &*p.state, auction)));
            }
        })
    }
}

#[derive(Default)]
struct Sale<'a> {
    auction: Option<&'a Auction>,
    bids: Vec<&'a Bid>,
}

pub fn is_valid(bid: &Bid, auction: &Auction) -> bool {
    (auction.date_time..=auction.expires).contains(&bid.date_time)
}

/// Each category's average winning price so far, whenever an auction closes.
pub fn q4<'a>(events: &'a [Event]) -> impl Pipeline<Item = (Id, f64)> {
    pipeline! {
        timed(events)
        | filter_map(|event| match event {
            Event::Auction(auction) => Some((auction.id, Either::Left(auction))),
            Event::Bid(bid) => Some((bid.auction, Either::Right(bid))),
            Event::Person(_) => None,
        })
        | key_by(0)
        | process(
            |_, sale: &mut Sale<'a>, (_, either), ctx| match either {
                Either::Left(auction) => {
                    sale.auction = Some(auction);
                    ctx.set_timer(Timestamp::from_millis(auction.expires as i64));
                }
                Either::Right(bid) => {
                    sale.bids.push(bid);
                    // The auction may yet open in this same millisecond.
                    if sale.auction.is_none() {
                        ctx.set_timer(ctx.time());
                    }
                }
            },
            on_timer |_, sale, time, ctx| {
                let now = time.as_millis() as u64;
                if let Some(auction) = sale.auction.take_if(|auction| auction.expires <= now) {
                    let prices = sale.bids.drain(..).filter(|bid| is_valid(bid, auction)).map(|bid| bid.price);
                    prices.max().into_iter().for_each(|price| ctx.emit((auction.category, price)));
                }
                if sale.auction.is_none() && sale.bids.iter().all(|bid| bid.date_time <= now) {
                    ctx.clear();
                }
            }
        )
        | key_by(0)
        | aggregate(Avg(1))
    }
}

/// All the records that share the highest score.
struct Leaders<F>(F);

impl<T: Clone, F: Fn(&T) -> u64> Aggregate<T> for Leaders<F> {
    type Acc = Vec<T>;
    type Output = Vec<T>;

    fn create(&self) -> Vec<T> {
        Vec::new()
    }

    fn add(&self, leaders: &mut Vec<T>, record: &T) {
        match leaders
            .first()
            .map(|leader| self.0(record).cmp(&self.0(leader)))
        {
            Some(Ordering::Less) => return,
            Some(Ordering::Greater) => leaders.clear(),
            Some(Ordering::Equal) | None => {}
        }
        leaders.push(record.clone());
    }

    fn result(&self, leaders: &Vec<T>) -> Vec<T> {
        leaders.clone()
    }
}

/// Every two seconds, the auctions with the most bids in the last ten: the window's end, the auction
/// and its bids.
pub fn q5(events: &[Event]) -> impl Pipeline<Item = (i64, Id, u64)> {
    pipeline! {
        timed(events)
        | filter_map(bid)
        | key_by(auction)
        | window(sliding 10s every 2s)
        | aggregate(Count)
        | window_all(tumbling 2s)
        | aggregate({Leaders(|w: &Windowed<Id, u64>| w.value)})
        | flat_map(|hottest| hottest.value)
        | map(|w| (w.window.end.as_millis(), w.key, w.value))
    }
}

/// The highest bids of each ten seconds.
pub fn q7(events: &[Event]) -> impl Pipeline<Item = &Bid> {
    pipeline! {
        timed(events)
        | filter_map(bid)
        | window_all(tumbling 10s)
        | aggregate({Leaders(|bid: &&Bid| bid.price as u64)})
        | flat_map(|highest| highest.value)
    }
}

/// People who open an auction in the ten seconds in which they join, with that window's start.
pub fn q8(events: &[Event]) -> impl Pipeline<Item = (Id, &str, i64)> {
    pipeline! {
        timed(events)
        | filter_map(person_or_auction)
        | key_by({seller})
        | co_group(tumbling 10s, |_, window, people, auctions, out| {
            if let ([person, ..], [_, ..]) = (people, auctions) {
                out.emit((person.id, &*person.name, window.start.as_millis()));
            }
        })
    }
}

/// Each bidder's sessions: the bidder, the start, the end and the number of bids.
pub fn q11(events: &[Event]) -> impl Pipeline<Item = (Id, i64, i64, u64)> {
    pipeline! {
        timed(events)
        | filter_map(bid)
        | key_by(bidder)
        | window(session 10s)
        | aggregate(Count)
        | map(|w| (w.key, w.window.start.as_millis(), w.window.end.as_millis(), w.value))
    }
}
