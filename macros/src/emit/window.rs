//! The operator of a windowed stage.

use proc_macro2::{Literal, Span, TokenStream};

use super::function::closure;
use super::keyed::{join_kind, require_whole, sides};
use super::{count, reducer, time};
use crate::ast::{Duration, Evict, Expr, Length, Period, Reduction, TimeWindow, Trigger, When};
use crate::flow::Computation;
use crate::plan::Windows;

/// `per_key` makes an operator of a logic.
pub fn operator(
    windows: &Windows,
    late: &TokenStream,
    per_key: impl Fn(TokenStream) -> TokenStream,
    span: Span,
) -> TokenStream {
    let rules = rules(windows, late, span);
    let merging = |bounds| per_key(at!(span=> __fuseline::Merging { bounds: #bounds, rules }));
    let offset = |offset: &Option<Duration>| offset.as_ref().map_or(at!(span=> 0), time::signed);
    let operator = match &windows.layout {
        None => per_key(at!(span=> __fuseline::GlobalWindows(rules))),
        Some(TimeWindow::Session(gap)) => {
            let gap = length(gap);
            match windows.policies.lateness.is_some() {
                true => merging(at!(span=> __fuseline::Gap(#gap))),
                false => at!(span=> __fuseline::Sessions::new(#gap, rules)),
            }
        }
        Some(TimeWindow::SessionBy(gap)) => {
            let gap = closure(gap);
            merging(at!(span=> records.gap(#gap)))
        }
        Some(TimeWindow::Tumbling {
            size,
            offset: shift,
        }) => {
            let size = length(size);
            let offset = if shift.is_some() {
                offset(shift)
            } else {
                at!(span=> __fuseline::Literal::<0>)
            };
            at!(span=> __fuseline::Aligned { grid: __fuseline::Tumbling::new(#size, #offset), rules })
        }
        Some(TimeWindow::Calendar { period, zone }) => {
            let grid = calendar(period, zone.as_ref(), span);
            at!(span=> __fuseline::Aligned { grid: #grid, rules })
        }
        Some(TimeWindow::Sliding {
            size,
            slide,
            offset: shift,
        }) => {
            let pane = match (&size.length, &slide.length) {
                (Length::Nanos(size), Length::Nanos(slide))
                    if slide <= size && windows.policies.lateness.is_none() =>
                {
                    at!(span=> __fuseline::Literal::<{ __fuseline::pane_length(#size, #slide) }>)
                }
                _ => at!(span=> __fuseline::pane_length(size, slide)),
            };
            let (size, slide, offset) = (length(size), length(slide), offset(shift));
            at!(span=> {
                let (size, slide) = (__fuseline::Span::nanos(#size), __fuseline::Span::nanos(#slide));
                __fuseline::Sliding::new(size, slide, #offset, #pane, rules)
            })
        }
    };
    at!(span=> { #rules #operator })
}

/// A `Span`. A literal one is a constant, so dividing by it is a multiplication.
fn length(Duration { span, length }: &Duration) -> TokenStream {
    match length {
        Length::Nanos(nanos) => {
            let nanos = Literal::i64_unsuffixed(*nanos);
            at!(*span=> __fuseline::Literal::<#nanos>)
        }
        Length::Dynamic { value, .. } => {
            let duration = time::dynamic(value);
            at!(*span=> __fuseline::Span::nanos(#duration))
        }
    }
}

fn calendar(period: &Period, zone: Option<&Expr>, span: Span) -> TokenStream {
    let zone = zone.map_or(at!(span=> "UTC"), |zone| zone.tokens.clone());
    let period = match period {
        Period::Days(days) => at!(span=> Days(#days)),
        Period::Weeks(weeks) => at!(span=> Weeks(#weeks)),
        Period::Months(months) => at!(span=> Months(#months)),
        Period::Dynamic(size) => {
            let size = time::dynamic(size);
            return at!(span=> __fuseline::Calendar::of(#size, #zone));
        }
    };
    at!(span=> __fuseline::Calendar::new(__fuseline::Period::#period, #zone))
}

/// Binds `rules`.
fn rules(windows: &Windows, late: &TokenStream, span: Span) -> TokenStream {
    let policies = &windows.policies;
    let computation = computation(windows, span);
    let evict = policies.evict.as_ref().map(|evict| {
        let evict = match evict {
            Evict::Count(most) => {
                let most = count(most, span);
                at!(span=> Count(#most))
            }
            Evict::Older(age) => {
                let age = time::duration(age);
                at!(span=> Older(#age))
            }
        };
        at! {span=>
            let reducer = __fuseline::Evicting { reducer, evict: __fuseline::Evict::#evict };
            let function = __fuseline::Evicted(function);
        }
    });
    let is_session = matches!(
        windows.layout,
        Some(TimeWindow::Session(_) | TimeWindow::SessionBy(_))
    );
    let mergeable = is_session.then(|| at!(span=> let reducer = __fuseline::need::Merge::check(records.with(&reducer)).pass(reducer);));
    let policy = policies
        .trigger
        .as_ref()
        .map_or(at!(span=> __fuseline::AtEnd), |trigger| {
            policy(trigger, span)
        });
    let lateness = policies
        .lateness
        .as_ref()
        .map_or(at!(span=> __fuseline::Duration::ZERO), time::duration);
    at! {span=>
        #computation
        #evict
        #mergeable
        let rules = key.rules(reducer, #policy, function, #late, #lateness);
    }
}

/// Binds `reducer` and `function`.
fn computation(windows: &Windows, span: Span) -> TokenStream {
    // Then a record is in several windows, or in several firings of one.
    let is_shared = windows.policies.evict.is_some()
        || matches!(windows.layout, Some(TimeWindow::Sliding { .. }));
    let whole = require_whole(span);
    let sendable =
        at!(span=> let function = __fuseline::need::Sendable::check(results).pass(function););
    match &windows.computation {
        Computation::Reduction(reduction) => {
            let reducer = reducer::reducer(reduction, span);
            let cuts_records = matches!(reduction, Reduction::Aggregate(..) | Reduction::Reduce(_));
            let unprojected = (windows.keeps_records && cuts_records).then(|| {
                at!(span=> let reducer = __fuseline::need::Sendable::check(records).pass(__fuseline::Unprojected(reducer));)
            });
            let function = match reduction {
                Reduction::Aggregate(_, Some(finish)) => {
                    let finish = closure(finish);
                    at!(span=> let (function, results) = __fuseline::Ty::of(&reducer).finish(key, #finish); #sendable)
                }
                _ => at!(span=> let function = __fuseline::Plain;),
            };
            at!(span=> let reducer = #reducer; #function #unprojected)
        }
        Computation::Process(function) => {
            let function = closure(function);
            let clone = is_shared
                .then(|| at!(span=> let records = __fuseline::need::Cloneable::check(records).pass(records);));
            at!(span=> #whole #clone let (reducer, function, results) = records.whole(key, #function); #sendable)
        }
        Computation::Join(kind) => {
            let (sides, kind) = (sides(true, span), join_kind(*kind, span));
            at!(span=> #sides let (reducer, function) = (records.sides(), __fuseline::Join(#kind));)
        }
        Computation::CoGroup(function) => {
            let (sides, function) = (sides(is_shared, span), closure(function));
            at! {span=>
                #sides
                let reducer = records.sides();
                let (function, results) = records.co_group(key, #function);
                #sendable
            }
        }
    }
}

fn policy(Trigger { when, purges }: &Trigger, span: Span) -> TokenStream {
    let trigger = match when {
        When::Watermark => at!(span=> __fuseline::WatermarkTrigger),
        When::Every(interval) => {
            let interval = time::duration(interval);
            at!(span=> __fuseline::EveryTrigger(#interval))
        }
        When::Count(records, None) => {
            let count = count(records, span);
            return at!(span=> __fuseline::Counted::<#purges>(#count));
        }
        When::Count(records, timeout) => {
            let (count, timeout) = (count(records, span), time::optional(timeout.as_ref(), span));
            at!(span=> __fuseline::CountTrigger { count: #count, timeout: #timeout })
        }
        When::Custom(Expr { tokens, span }) => at!(*span=> {
            let trigger = #tokens;
            let trigger = records.with(&trigger).trigger(trigger);
            __fuseline::need::Trigger::check(records.with(&trigger)).pass(trigger)
        }),
    };
    at!(span=> __fuseline::Triggered { trigger: #trigger, purge: #purges })
}
