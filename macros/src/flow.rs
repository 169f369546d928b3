//! A pipeline whose stages fit together. Each keyed stage holds its window and its options, and
//! time that was implied is spelled out.

use proc_macro2::Span;
use syn::Ident;

use crate::ast::{
    Count, Duration, EventTime, Evict, Expr, Field, Function, Interval, JoinKind, Merge, Process,
    Reduction, Selector, Sink, Trigger, Window,
};
use crate::stateless::Stateless;

/// The label of a [`StepKind::ImpliedTime`].
pub const IMPLIED_TIME: &str = "event_time(the marked field)";

pub struct Flow {
    pub head: Expr,
    pub line: Line,
}

/// The stages after a head, or those of a branch.
#[derive(Default)]
pub struct Line {
    pub steps: Vec<Step>,
    pub sink: Option<(Span, Sink)>,
}

pub struct Step {
    pub span: Span,
    pub label: String,
    pub kind: StepKind,
}

pub enum StepKind {
    Stateless(&'static Stateless, Function),
    Project(Vec<Field>),
    EventTime(EventTime),
    /// Takes the `#[event(time)]` field, unless the stream turns out to have time.
    ImpliedTime {
        is_required: bool,
    },
    ProcessingTime,
    Take(Count),
    SortByTime(Option<Late>),
    Tee(Line),
    Divert(Function, Line),
    /// With its branch, unless it skips.
    OnError(Option<Line>),
    /// Without a selector for `window_all`. A `Keyed` follows, or first keyed `Merge`s.
    KeyBy(Option<Selector>),
    Merge {
        merge: Merge,
        other: Flow,
        is_keyed: bool,
    },
    Keyed(Box<Keyed>),
    /// What was right of a branch, or of an input with this head, before a mistake.
    Abandoned(Option<Expr>, Line),
}

pub struct Keyed {
    pub operation: Operation,
    pub ttl: Option<Duration>,
    pub late: Option<Late>,
    /// The stage or option that needs time to move, if any.
    pub needs_moving_time: Option<Ident>,
}

/// An `on_late`.
pub struct Late {
    pub name: Ident,
    /// `None` if it drops.
    pub branch: Option<Line>,
}

pub enum Operation {
    Rolling(Reduction),
    Process(Process),
    IntervalJoin(Interval, JoinKind),
    Windowed(Window, Policies, Computation),
}

#[derive(Default)]
pub struct Policies {
    pub lateness: Option<Duration>,
    pub evict: Option<Evict>,
    pub trigger: Option<Trigger>,
}

/// What is made of a window's records.
pub enum Computation {
    Reduction(Reduction),
    Process(Function),
    Join(JoinKind),
    CoGroup(Function),
}
