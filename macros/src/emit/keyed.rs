//! `key_by`, and the stage that it keys.

use proc_macro2::{Span, TokenStream};

use super::function::{closure, place, selection};
use super::{append, reducer, time, window};
use crate::ast::{Function, Interval, JoinKind, Process, Reduction, Selector};
use crate::closure::Loan;
use crate::plan::{Keyed, Late, Operator};

/// Binds `keying`.
pub fn key_by(selector: Option<&Selector>, span: Span) -> TokenStream {
    let keyed_by = |select: TokenStream, span| {
        at!(span=> {
            #select
            let (key_by, key) = select.result().key_by(select);
            __fuseline::need::Key::check(key).pass((key_by, key))
        })
    };
    let key = match selector {
        None => at!(span=> __fuseline::no_key()),
        // Field by field, so that a key's allocations are used again.
        Some(Selector::Fields(fields)) if fields.len() > 1 => {
            let parts = fields.iter().map(|field| {
                let place = place(field);
                keyed_by(
                    at!(field.span=> let select = __fuseline::Lends.bind(ty, |record| &#place);),
                    field.span,
                )
            });
            at!(span=> __fuseline::Parts::join((#(#parts,)*)))
        }
        Some(selector) => {
            let (select, owned) = (
                selection(selector, &at!(span=> ty)),
                require_owned(selector),
            );
            keyed_by(at!(span=> #select #owned), selector.span())
        }
    };
    at!(span=> let keying = ty.keyed(#key);)
}

/// Refuses a `select` that plainly borrows from its record. Any other is left to the borrow checker.
fn require_owned(selector: &Selector) -> Option<TokenStream> {
    let Selector::Function(Function::Closure(closure)) = selector else {
        return None;
    };
    let (
        Loan {
            span,
            field,
            is_view,
        },
        record,
    ) = (closure.loan()?, &closure.parameters[0].pattern);
    let loan = if is_view {
        at!(span=> ty.field(|#record| &#field).view())
    } else {
        at!(span=> ty.reference())
    };
    Some(at!(span=> let select = __fuseline::need::OwnedKey::check(#loan).pass(select);))
}

pub fn keyed(keyed: &Keyed, span: Span) -> TokenStream {
    let Keyed {
        operator,
        ttl,
        late,
        needs_moving_time,
        label,
        reads,
    } = keyed;
    let per_key = |logic: TokenStream| match ttl.as_ref().map(time::duration) {
        Some(ttl) => at!(span=> __fuseline::PerKey(__fuseline::Expiring::new(#logic, #ttl))),
        None => at!(span=> __fuseline::PerKey(#logic)),
    };
    let late = self::late(*late, span);
    let operator = match operator {
        Operator::Rolling(reduction) => per_key(rolling(reduction, span)),
        Operator::Process(process) => per_key(self::process(process, span)),
        Operator::IntervalJoin(interval, kind) => {
            per_key(interval_join(interval, *kind, &late, span))
        }
        Operator::Windows(windows) => window::operator(windows, &late, per_key, span),
    };
    let moving = time::require_moving(needs_moving_time.as_ref());
    let needs_moving_time = match needs_moving_time.as_ref().map(ToString::to_string) {
        Some(name) => at!(span=> ::core::option::Option::Some(#name)),
        None => at!(span=> ::core::option::Option::None),
    };
    let append = append(span);
    at! {span=>
        #moving
        let (key, records) = (keying.key, keying.record);
        let stage = __fuseline::Keyed {
            operator: #operator,
            show_key: key.show(),
            key_by: keying.key_by,
            needs_moving_time: #needs_moving_time,
            label: #label,
            reads: #reads,
        };
        #append
    }
}

pub fn late(late: Late, span: Span) -> TokenStream {
    match late {
        Late::Fail => at!(span=> __fuseline::FailOnLate),
        Late::Drop => at!(span=> __fuseline::DropLate),
        Late::Divert => at!(span=> __fuseline::DivertLate),
    }
}

pub fn join_kind(kind: JoinKind, span: Span) -> TokenStream {
    match kind {
        JoinKind::Inner => at!(span=> __fuseline::Inner),
        JoinKind::Left => at!(span=> __fuseline::Left),
        JoinKind::Outer => at!(span=> __fuseline::Outer),
    }
}

/// Refuses `records` that cannot cross threads whole.
pub fn require_whole(span: Span) -> TokenStream {
    at!(span=> let records = __fuseline::need::Sendable::check(records).pass(records);)
}

/// Refuses `records` that are not `Either`.
pub fn sides(are_cloned: bool, span: Span) -> TokenStream {
    let whole = require_whole(span);
    let clone = are_cloned.then(|| {
        at! {span=>
            let records = __fuseline::need::Cloneable::check(records.left()).pass(records);
            let records = __fuseline::need::Cloneable::check(records.right()).pass(records);
        }
    });
    at! {span=>
        #whole
        let records = __fuseline::need::TwoSides::check(records).pass(records);
        #clone
    }
}

fn rolling(reduction: &Reduction, span: Span) -> TokenStream {
    let reducer = reducer::reducer(reduction, span);
    match reduction {
        Reduction::Aggregate(..) => at!(span=> key.rolling_pairs(#reducer)),
        _ => at!(span=> key.rolling(#reducer)),
    }
}

fn process(Process { function, on_timer }: &Process, span: Span) -> TokenStream {
    let (whole, function) = (require_whole(span), closure(function));
    let bind = match on_timer.as_ref().map(|timer| closure(&timer.value)) {
        Some(on_timer) => at!(span=> records.process_with_timers(key, #function, #on_timer)),
        None => at!(span=> records.process(key, #function)),
    };
    at!(span=> {
        #whole
        let (closures, state, results) = #bind;
        let closures = __fuseline::need::State::check(state).pass(closures);
        __fuseline::need::Sendable::check(results).pass(closures).process()
    })
}

fn interval_join(
    Interval {
        lower,
        upper,
        is_inclusive,
    }: &Interval,
    kind: JoinKind,
    late: &TokenStream,
    span: Span,
) -> TokenStream {
    let (sides, kind) = (sides(true, span), join_kind(kind, span));
    let (lower, upper) = (time::signed(lower), time::signed(upper));
    let upper = if *is_inclusive {
        upper
    } else {
        at!(span=> #upper - 1)
    };
    at!(span=> { #sides records.interval_join( #lower, #upper, #kind, #late) })
}
