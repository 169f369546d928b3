//! A pipeline as it was written. Rust expressions stay as the user's own tokens.

use proc_macro2::{Span, TokenStream};
use syn::{Ident, Member};

use crate::stateless::Stateless;

/// `head | stage | stage …`
pub struct Pipeline {
    pub head: Expr,
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub name: Ident,
    /// The stage as written, with `…` for its closures and inner pipelines.
    pub label: String,
    pub kind: Kind,
}

pub enum Kind {
    Stateless(&'static Stateless, Function),
    Project(Vec<Field>),
    EventTime(EventTime),
    ProcessingTime,
    SortByTime,
    Take(Count),
    Tee(Vec<Stage>),
    Divert(Function, Vec<Stage>),
    Merge(Merge, Pipeline),
    KeyBy(Selector, Option<Setting<Duration>>),
    Window(Window),
    WindowAll(Window),
    AllowedLateness(Duration),
    Evict(Evict),
    Trigger(Trigger),
    Reduction(Reduction),
    Process(Process),
    Join(Option<Pipeline>, Join),
    OnError(Fate),
    OnLate(Fate),
    Sink(Sink),
    /// Its mistake has been reported. It has its second input, if that could be read.
    Invalid(Option<Pipeline>),
}

#[derive(Clone)]
pub struct Expr {
    pub tokens: TokenStream,
    /// Of its first token.
    pub span: Span,
}

/// An option, such as `ttl 5s`.
pub struct Setting<T> {
    pub keyword: Ident,
    pub value: T,
}

pub enum Function {
    Closure(Closure),
    /// An expression that can be called with `arity` arguments.
    Named {
        callee: Expr,
        arity: usize,
    },
}

pub struct Closure {
    pub span: Span,
    /// `move`, or nothing.
    pub capture: TokenStream,
    pub parameters: Vec<Parameter>,
    /// `-> T`, or nothing.
    pub output: TokenStream,
    pub body: TokenStream,
    /// Whether its result looks like a reference into its argument.
    pub borrows: bool,
}

pub struct Parameter {
    pub span: Span,
    pub pattern: TokenStream,
    pub annotation: Option<TokenStream>,
}

/// `id`, `user.name` or `0`.
pub struct Field {
    pub span: Span,
    pub path: Vec<Member>,
    pub gap: Option<Gap>,
}

/// Where a half-typed field's next name belongs. The expansion has a `.` there, for an editor to complete.
pub enum Gap {
    /// `user.`, which is left for rustc to report.
    AfterDot(syn::Token![.]),
    /// `key_by()`, with its error.
    Blank(syn::Error),
}

pub enum Selector {
    /// One or more.
    Fields(Vec<Field>),
    Function(Function),
}

pub struct Duration {
    pub span: Span,
    pub length: Length,
}

pub enum Length {
    Nanos(i64),
    /// `{expr}`, or `-{expr}` where a sign is allowed.
    Dynamic {
        value: Expr,
        is_negated: bool,
    },
}

pub enum Count {
    Literal(usize),
    Dynamic(Expr),
}

pub struct EventTime {
    /// `None` for the `#[event(time)]` field.
    pub selector: Option<Selector>,
    pub scale: Scale,
    pub max_delay: Option<Duration>,
    pub max_jump: Option<Duration>,
    pub idle: Option<Duration>,
}

/// What follows `in`.
pub enum Scale {
    /// Nothing: the value's type says all.
    Typed,
    /// A variant of the runtime's `Unit`.
    Unit(Ident),
    Zone(Expr),
}

pub struct Window {
    /// Of the word that names its kind.
    pub span: Span,
    pub kind: WindowKind,
}

pub enum WindowKind {
    Timed(TimeWindow),
    Count {
        size: Count,
        timeout: Option<Setting<Duration>>,
    },
    SlidingCount {
        size: Count,
        slide: Count,
    },
    Global,
}

pub enum TimeWindow {
    Tumbling {
        size: Duration,
        offset: Option<Duration>,
    },
    Calendar {
        period: Period,
        /// `None` for UTC.
        zone: Option<Expr>,
    },
    Sliding {
        size: Duration,
        slide: Duration,
        offset: Option<Duration>,
    },
    Session(Duration),
    SessionBy(Function),
}

pub enum Period {
    Days(i64),
    Weeks(i64),
    Months(i64),
    Dynamic(Expr),
}

pub enum Evict {
    Count(Count),
    Older(Duration),
}

pub struct Trigger {
    pub when: When,
    pub purges: bool,
}

pub enum When {
    Every(Duration),
    Count(Count, Option<Duration>),
    Watermark,
    Custom(Expr),
}

/// What folds a key's records, or a window's.
pub enum Reduction {
    Reduce(Function),
    /// `sum`, `min` or `max`, by the name of the aggregate that it runs.
    IntoField(&'static str, Field),
    /// `min_by` or `max_by`, likewise.
    Pick(&'static str, Selector),
    /// With its window function, if it has one.
    Aggregate(Aggregates, Option<Function>),
}

pub enum Aggregates {
    One(Aggregate),
    /// With the user's struct, if they fill one.
    Named(Option<syn::Path>, Vec<(Ident, Aggregate)>),
}

pub struct Aggregate {
    /// `Avg`, or what was in `{expr}`.
    pub value: Expr,
    pub selector: Option<Selector>,
    pub argument: Option<Argument>,
    /// The last name in its path; empty for `{expr}`.
    pub name: String,
}

/// What follows the selector of `Quantile` or `TopN`.
pub enum Argument {
    Fraction(Expr),
    Count(Count),
}

pub struct Process {
    pub function: Function,
    pub on_timer: Option<Setting<Function>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    Union,
    Connect,
}

pub enum Join {
    Windowed(Window, JoinKind),
    CoGroup(Window, Function),
    Interval(Interval, JoinKind),
}

#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Outer,
}

pub struct Interval {
    pub lower: Duration,
    pub upper: Duration,
    pub is_inclusive: bool,
}

/// What becomes of bad rows or late records.
pub enum Fate {
    Count,
    Branch(Vec<Stage>),
}

pub enum Sink {
    /// A call of a function in `fuseline::sink`, with its builder methods, and what it needs of
    /// the records.
    Provided(Expr, Option<&'static str>),
    Print,
    ForEach(Function),
    Custom(Expr),
}

impl Function {
    pub fn span(&self) -> Span {
        match self {
            Self::Closure(closure) => closure.span,
            Self::Named { callee, .. } => callee.span,
        }
    }
}

impl Selector {
    pub fn span(&self) -> Span {
        match self {
            Self::Fields(fields) => fields[0].span,
            Self::Function(function) => function.span(),
        }
    }
}

impl Aggregate {
    #[rustfmt::skip]
    pub const BUILT_IN: &[&str] = &[
        "Count", "Sum", "Avg", "Min", "Max", "MinBy", "MaxBy", "First", "Last", "Variance", "StdDev",
        "CountDistinct", "Quantile", "TopN", "Collect",
    ];
}

impl Aggregates {
    pub fn iter(&self) -> impl Iterator<Item = &Aggregate> {
        let (one, named) = match self {
            Self::One(one) => (Some(one), &[][..]),
            Self::Named(_, named) => (None, &named[..]),
        };
        one.into_iter()
            .chain(named.iter().map(|(_, aggregate)| aggregate))
    }
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = self
            .path
            .iter()
            .map(|member| quote::quote!(#member).to_string());
        f.write_str(&Vec::from_iter(names).join("."))
    }
}
