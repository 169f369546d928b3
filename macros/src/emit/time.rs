//! Durations, and the reading of a record's time.

use proc_macro2::{Literal, Span, TokenStream};
use syn::Ident;

use super::function::{place, selection};
use crate::ast::{Duration, EventTime, Expr, Length, Scale, Selector};

/// A `std::time::Duration`.
pub fn duration(Duration { span, length }: &Duration) -> TokenStream {
    match length {
        Length::Nanos(nanos) => {
            let nanos = Literal::i64_unsuffixed(*nanos);
            at!(*span=> __fuseline::Duration::from_nanos(#nanos))
        }
        Length::Dynamic { value, .. } => dynamic(value),
    }
}

pub fn dynamic(Expr { tokens, span }: &Expr) -> TokenStream {
    at!(*span=> { let duration: __fuseline::Duration = #tokens; duration })
}

pub fn optional(value: Option<&Duration>, span: Span) -> TokenStream {
    match value.map(duration) {
        Some(value) => at!(span=> ::core::option::Option::Some(#value)),
        None => at!(span=> ::core::option::Option::None),
    }
}

/// A signed number of nanoseconds.
pub fn signed(Duration { span, length }: &Duration) -> TokenStream {
    match length {
        Length::Nanos(nanos) => at!(*span=> #nanos),
        Length::Dynamic {
            value: Expr { tokens, .. },
            is_negated,
        } => {
            let sign = is_negated.then(|| at!(*span=> -));
            at!(*span=> #sign __fuseline::signed_nanos(#tokens))
        }
    }
}

/// Turns the reference `value` into a `Result<Timestamp, BadTime>`. A zone is in the variable
/// `zone`.
pub fn conversion(scale: &Scale, value: &TokenStream, span: Span) -> TokenStream {
    match scale {
        Scale::Typed => at!(span=> __fuseline::time_of(#value)),
        Scale::Unit(unit) => at!(span=> __fuseline::time_in(#value, __fuseline::Unit::#unit)),
        Scale::Zone(_) => at!(span=> zone.time_of(#value)),
    }
}

/// What reads the time of a record of the type `ty`.
pub fn reader(
    EventTime {
        selector, scale, ..
    }: &EventTime,
    span: Span,
) -> TokenStream {
    let Some(selector) = selector else {
        return at!(span=> __fuseline::need::MarkedTime::check(ty).pass(__fuseline::MarkedTime));
    };
    let span = selector.span();
    let (select, value) = match selector {
        Selector::Fields(fields) => {
            let place = place(&fields[0]);
            (None, at!(span=> &#place))
        }
        Selector::Function(_) => (
            Some(selection(selector, &at!(span=> ty))),
            at!(span=> select.view(&select.get(record))),
        ),
    };
    let time = conversion(scale, &value, span);
    match scale {
        Scale::Zone(Expr { tokens, .. }) => {
            at!(span=> { #select ty.zoned_time(__fuseline::Zone::new(#tokens), move |zone, record| #time) })
        }
        _ => at!(span=> { #select ty.time(move |record| #time) }),
    }
}

/// Refuses the option `name`, if there is one, on a stream whose time is sure not to move.
pub fn require_moving(name: Option<&Ident>) -> Option<TokenStream> {
    name.map(|name| at!(name.span()=> let (ty, time) = __fuseline::need::MaxDelay::check(__fuseline::Ty::of(&time)).pass((ty, time));))
}
