//! From a [`Flow`] to a [`Plan`]: the stages that will really run.
//!
//! Each run of stateless stages becomes one [`Body`]. A fork becomes two nodes: one that marks
//! the records for the branch as `Err`s, and a [`Node::Split`].

mod keyed;

pub use keyed::{Keyed, Late, Operator, Windows};

use proc_macro2::Span;
use syn::Ident;

use crate::ast::{Count, Duration, EventTime, Expr, Field, Function, Merge, Selector, Sink};
use crate::flow::{self, Flow, Step, StepKind};
use crate::stateless::Stateless;

pub struct Plan {
    pub head: Expr,
    pub line: Line,
}

#[derive(Default)]
pub struct Line {
    pub nodes: Vec<(Span, Node)>,
    pub sink: Option<(Span, Sink)>,
}

pub enum Node {
    Fused(Body),
    Split {
        label: &'static str,
        /// Whether the `Err`s are `Reject`s.
        has_bad_rows: bool,
        /// `None` if it discards.
        branch: Option<Line>,
    },
    MaxJump(Duration),
    ProcessingTime,
    Take(Count),
    /// With the name of its `on_late`.
    SortByTime(Late, Option<Ident>),
    KeyBy(Option<Selector>),
    Union {
        label: String,
        merge: Merge,
        other: Plan,
        is_keyed: bool,
    },
    Keyed(Box<Keyed>),
    /// These never run. They are emitted so that an editor knows their types.
    AbandonedInput(Plan),
    AbandonedBranch(Line),
}

/// Stateless stages that run as one loop.
#[derive(Default)]
pub struct Body {
    pub operations: Vec<(Span, Operation)>,
    pub labels: Vec<String>,
    /// Whether the last operation's bad rows go on as `Err`s. All others end the run.
    pub keeps_bad_rows: bool,
}

pub enum Operation {
    /// Takes the good rows of the stage that is named, which may be a head that has no others.
    Unwrap(&'static str),
    Call(&'static Stateless, Function),
    Project(Vec<Field>),
    /// `is_guarded` if a [`Node::MaxJump`] follows, and makes the watermarks.
    Stamp {
        time: EventTime,
        is_guarded: bool,
    },
    ImpliedStamp {
        is_required: bool,
    },
    Tee,
    Divert(Function),
}

pub fn plan(Flow { head, line }: Flow) -> Plan {
    let mut planner = Planner::default();
    planner.fuse(head.span, String::new(), Operation::Unwrap("the source"));
    Plan {
        head,
        line: planner.line(line),
    }
}

#[derive(Default)]
struct Planner {
    nodes: Vec<(Span, Node)>,
    /// The body that is still growing.
    body: Body,
}

impl Planner {
    fn line(mut self, line: flow::Line) -> Line {
        line.steps.into_iter().for_each(|step| self.step(step));
        self.close_body();
        Line {
            nodes: self.nodes,
            sink: line.sink,
        }
    }

    fn step(&mut self, Step { span, label, kind }: Step) {
        match kind {
            StepKind::Stateless(stage, function) => {
                self.fuse(span, label, Operation::Call(stage, function))
            }
            StepKind::Project(fields) => self.fuse(span, label, Operation::Project(fields)),
            StepKind::ImpliedTime { is_required } => {
                self.fuse(span, label, Operation::ImpliedStamp { is_required })
            }
            StepKind::EventTime(mut time) => {
                let max_jump = time.max_jump.take();
                let is_guarded = max_jump.is_some();
                self.fuse(span, label, Operation::Stamp { time, is_guarded });
                if let Some(max_jump) = max_jump {
                    self.body.keeps_bad_rows = true;
                    self.push(span, Node::MaxJump(max_jump));
                    self.fuse(span, String::new(), Operation::Unwrap("`event_time`"));
                }
            }
            StepKind::Tee(branch) => {
                self.fuse(span, String::new(), Operation::Tee);
                self.split(span, "tee", false, Some(branch));
            }
            StepKind::Divert(predicate, branch) => {
                self.fuse(span, String::new(), Operation::Divert(predicate));
                self.split(span, "divert", false, Some(branch));
            }
            StepKind::OnError(branch) => {
                let is_unwrap = |(_, operation): &mut (Span, Operation)| {
                    matches!(operation, Operation::Unwrap(_))
                };
                self.body.keeps_bad_rows = self.body.operations.pop_if(is_unwrap).is_none();
                self.split(span, "on_error", true, branch);
            }
            StepKind::ProcessingTime => self.push(span, Node::ProcessingTime),
            StepKind::Take(count) => self.push(span, Node::Take(count)),
            StepKind::SortByTime(late) => {
                let name = late.as_ref().map(|late| late.name.clone());
                self.push(span, Node::SortByTime(Late::of(late.as_ref()), name));
                self.split_late(late);
            }
            StepKind::Abandoned(Some(head), line) => {
                self.push(span, Node::AbandonedInput(plan(Flow { head, line })))
            }
            StepKind::Abandoned(None, line) => {
                self.push(span, Node::AbandonedBranch(Self::default().line(line)))
            }
            StepKind::KeyBy(selector) => self.push(span, Node::KeyBy(selector)),
            StepKind::Merge {
                merge,
                other,
                is_keyed,
            } => {
                self.push(
                    span,
                    Node::Union {
                        label,
                        merge,
                        other: plan(other),
                        is_keyed,
                    },
                );
            }
            StepKind::Keyed(mut keyed) => {
                let late = keyed.late.take();
                let keyed = keyed::plan(*keyed, Late::of(late.as_ref()), label);
                self.push(span, Node::Keyed(Box::new(keyed)));
                self.split_late(late);
            }
        }
    }

    fn fuse(&mut self, span: Span, label: String, operation: Operation) {
        // A body has one watermark.
        if operation.stamps()
            && self
                .body
                .operations
                .iter()
                .any(|(_, earlier)| earlier.stamps())
        {
            self.close_body();
        }
        self.body.operations.push((span, operation));
        self.body
            .labels
            .extend(Some(label).filter(|label| !label.is_empty()));
    }

    fn close_body(&mut self) {
        let body = std::mem::take(&mut self.body);
        if let Some(&(span, _)) = body.operations.last() {
            self.nodes.push((span, Node::Fused(body)));
        }
    }

    fn push(&mut self, span: Span, node: Node) {
        self.close_body();
        self.nodes.push((span, node));
    }

    fn split(
        &mut self,
        span: Span,
        label: &'static str,
        has_bad_rows: bool,
        branch: Option<flow::Line>,
    ) {
        let branch = branch.map(|branch| Self::default().line(branch));
        self.push(
            span,
            Node::Split {
                label,
                has_bad_rows,
                branch,
            },
        );
    }

    fn split_late(&mut self, late: Option<flow::Late>) {
        if let Some(flow::Late {
            name,
            branch: Some(branch),
        }) = late
        {
            self.split(name.span(), "on_late", false, Some(branch));
        }
    }
}

impl Operation {
    pub fn stamps(&self) -> bool {
        matches!(self, Self::Stamp { .. } | Self::ImpliedStamp { .. })
    }
}
