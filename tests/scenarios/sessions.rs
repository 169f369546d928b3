//! Sessions that are put together from panes are those that each key would have made by itself.

use std::time::Duration;

use fuseline::prelude::*;

use crate::settings::Setting;

/// A key, a second and a value.
type Row = (u16, i64, i32);
type Sessions = Vec<Windowed<u16, i64>>;

/// The sessions, once every setting has given the same. With `on_late`, no panes are used.
fn agreed(rows: &[Row], max_delay: u64, gap: Duration) -> Sessions {
    let max_delay = Duration::from_secs(max_delay);
    let from_panes = |setting: Setting| {
        let sessions = pipeline! {
            rows | event_time(1 in s, max_delay {max_delay}) | key_by(0) | window(session {gap}) | aggregate(Sum(2))
        };
        setting.apply(sessions).collect().unwrap()
    };
    let mut settings = Setting::all();
    let first = from_panes(settings.next().unwrap());
    settings.for_each(|setting| assert!(from_panes(setting) == first, "{setting:?}"));

    let by_key = pipeline! {
        rows | event_time(1 in s, max_delay {max_delay}) | key_by(0) | window(session {gap}) | on_late(drop) | aggregate(Sum(2))
    };
    let sorted = |mut sessions: Sessions| {
        assert!(sessions.is_sorted_by_key(|session| session.window.end));
        sessions.sort_by_key(|session| (session.key, session.window));
        sessions
    };
    assert!(sorted(first.clone()) == sorted(by_key.collect().unwrap()));
    first
}

#[test]
fn hundreds_of_keys_come_and_go() {
    for (max_delay, disorder) in [(0, 0), (3, 3), (3, 2), (20, 15)] {
        let mut dice = fastrand::Rng::with_seed(max_delay);
        let row = |number: i64| {
            (
                dice.u16(..500),
                number / 50 - 30 - dice.i64(0..=disorder),
                dice.i32(..),
            )
        };
        let rows = Vec::from_iter((0..3_000).map(row));
        let sessions = agreed(&rows, max_delay, Duration::from_secs(8)).len();
        assert!((1_000..2_000).contains(&sessions), "{sessions}");
    }
}

#[test]
fn a_record_at_a_sessions_end_joins_it_unless_it_has_fired() {
    let sums = |rows: &[Row]| {
        let sessions = agreed(rows, 0, Duration::from_secs(5));
        Vec::from_iter(
            sessions
                .iter()
                .filter(|session| session.key == 1)
                .map(|session| session.value),
        )
    };
    assert_eq!(sums(&[(1, 1, 1), (1, 2, 2), (1, 7, 4)]), [7]);
    assert_eq!(sums(&[(1, 1, 1), (1, 2, 2), (2, 7, 0), (1, 7, 4)]), [3, 4]);
}

#[test]
fn sessions_that_end_together_come_in_order_of_their_first_records() {
    let rows = [(3, 6, 0), (1, 2, 0), (2, 7, 0), (1, 7, 0), (3, 7, 0)];
    let sessions = agreed(&rows, 5, Duration::from_secs(5));
    assert_eq!(
        Vec::from_iter(sessions.iter().map(|session| session.key)),
        [3, 1, 2]
    );
}

#[test]
fn a_gap_may_be_endless() {
    let rows = [(1, -9, 1), (2, -5, 2), (1, 1_000_000, 4)];
    let sessions = agreed(&rows, 0, Duration::MAX);
    assert_eq!(
        Vec::from_iter(sessions.iter().map(|session| session.value)),
        [2, 5]
    );
}
