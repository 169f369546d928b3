//! From an [`ast::Pipeline`](Pipeline) to a [`Flow`]: do the stages fit together?
//!
//! After a mistake nothing can be said of the later stages, so only the first is reported, and the
//! flow ends before it.

mod keyed;
mod time;

use std::iter::Peekable;

use proc_macro2::Span;
use syn::Error;

use crate::ast::{Expr, Fate, Gap, Kind, Merge, Pipeline, Selector, Stage};
use crate::flow::{Flow, Line, Step, StepKind};

pub fn check(pipeline: Pipeline, errors: &mut Vec<Error>) -> Flow {
    let mut checker = Checker::new(pipeline.stages, Role::Main);
    if let Err(Stop(Some(error))) = checker.run().and_then(|()| checker.refuse_loose_key()) {
        errors.push(error);
    }
    Flow {
        head: pipeline.head,
        line: checker.line,
    }
}

/// A mistake; `None` if the parser has reported it.
struct Stop(Option<Error>);

type Checked<T = ()> = Result<T, Stop>;

fn refuse<T>(span: Span, message: impl std::fmt::Display) -> Checked<T> {
    Err(Stop(Some(Error::new(span, message))))
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Main,
    /// The argument of `union`, `connect` or a join.
    Input,
    Branch,
}

/// Checks one line of stages.
struct Checker {
    stages: Peekable<std::vec::IntoIter<Stage>>,
    role: Role,
    line: Line,
    /// The `key_by` that waits for its keyed stage.
    key: Option<keyed::Key>,
}

impl Checker {
    fn new(stages: Vec<Stage>, role: Role) -> Self {
        Self {
            stages: stages.into_iter().peekable(),
            role,
            line: Line::default(),
            key: None,
        }
    }

    fn run(&mut self) -> Checked {
        while let Some(stage) = self.next()? {
            if self.line.sink.is_some() {
                let message =
                    "nothing can follow a sink; to write and go on, put the sink in `tee(…)`";
                return refuse(stage.name.span(), message);
            }
            match self.key.take() {
                Some(key) => self.keyed(key, stage)?,
                None => self.unkeyed(stage)?,
            }
        }
        Ok(())
    }

    fn next(&mut self) -> Checked<Option<Stage>> {
        match self.stages.next() {
            Some(Stage {
                name,
                kind: Kind::Invalid(other),
                ..
            }) => {
                if let Some(Pipeline { head, stages }) = other {
                    let mut checker = Self::new(stages, Role::Input);
                    _ = checker.run();
                    self.abandon(name.span(), Some(head), checker.line);
                }
                Err(Stop(None))
            }
            stage => Ok(stage),
        }
    }

    fn push(&mut self, span: Span, label: String, kind: StepKind) {
        self.line.steps.push(Step { span, label, kind });
    }

    /// Keeps what is right of a branch or an input that has a mistake.
    fn abandon(&mut self, span: Span, head: Option<Expr>, line: Line) {
        self.push(span, String::new(), StepKind::Abandoned(head, line));
    }

    /// A branch that gets the records that the stage at `span` gets.
    fn fork(&mut self, span: Span, stages: Vec<Stage>) -> Checked<Line> {
        let (line, outcome) = branch(stages);
        if let Err(stop) = outcome {
            self.abandon(span, None, line);
            return Err(stop);
        }
        Ok(line)
    }

    fn unkeyed(&mut self, Stage { name, label, kind }: Stage) -> Checked {
        let span = name.span();
        let kind = match kind {
            Kind::Stateless(stage, function) => StepKind::Stateless(stage, function),
            Kind::Project(fields) => StepKind::Project(fields),
            Kind::EventTime(time) => StepKind::EventTime(time),
            Kind::ProcessingTime => StepKind::ProcessingTime,
            Kind::Take(count) => StepKind::Take(count),
            Kind::Tee(stages) => StepKind::Tee(self.fork(span, stages)?),
            Kind::Divert(predicate, stages) => {
                StepKind::Divert(predicate, self.fork(span, stages)?)
            }
            Kind::SortByTime => {
                let late = self.on_late()?;
                time::imply(&mut self.line.steps, time::Need::Required, span);
                StepKind::SortByTime(late)
            }
            Kind::OnError(fate) if self.can_reject() => StepKind::OnError(fated(fate)?),
            Kind::OnError(_) => {
                let message = "`on_error` has no effect here; put it right after a source, `try_map` or `event_time`";
                return refuse(span, message);
            }
            Kind::Merge(merge, other) => return self.merge(span, label, merge, other, None),
            Kind::KeyBy(selector, ttl) => {
                self.push(span, String::new(), StepKind::KeyBy(Some(selector)));
                self.key = Some(keyed::Key {
                    span,
                    labels: vec![label],
                    ttl,
                });
                return Ok(());
            }
            Kind::WindowAll(window) => {
                self.push(span, String::new(), StepKind::KeyBy(None));
                let key = keyed::Key {
                    span,
                    labels: vec![label],
                    ttl: None,
                };
                return self.windowed(key, &name, window, None);
            }
            Kind::Sink(_) if self.role == Role::Input => {
                return refuse(
                    span,
                    "this pipeline is an input, so it cannot end in a sink; use `tee(…)`",
                );
            }
            Kind::Sink(sink) => {
                self.line.sink = Some((span, sink));
                return Ok(());
            }
            Kind::Window(_) => {
                return refuse(
                    span,
                    "`window` needs a key: put `key_by(field)` before it, or use `window_all`",
                );
            }
            Kind::Reduction(_) | Kind::Process(_) => {
                let message = format!(
                    "`{name}` needs a key or a window: put `key_by(field)` or `window_all(…)` before it"
                );
                return refuse(span, message);
            }
            Kind::Join(..) => {
                return refuse(
                    span,
                    format!("`{name}` needs a key: put `key_by(field)` before it"),
                );
            }
            Kind::AllowedLateness(_) | Kind::Evict(_) | Kind::Trigger(_) | Kind::OnLate(_) => {
                return keyed::refuse_policy(&name);
            }
            Kind::Invalid(_) => return Err(Stop(None)),
        };
        self.push(span, label, kind);
        Ok(())
    }

    /// Whether the last stage makes bad rows. Only its type tells if a head does.
    fn can_reject(&self) -> bool {
        match self.line.steps.last().map(|step| &step.kind) {
            None => self.role != Role::Branch,
            Some(StepKind::Stateless(stage, _)) => stage.rejects,
            Some(kind) => matches!(kind, StepKind::EventTime(_)),
        }
    }

    /// Adds a second input, which must be keyed if and only if there is a `key`.
    fn merge(
        &mut self,
        span: Span,
        label: String,
        merge: Merge,
        other: Pipeline,
        mut key: Option<keyed::Key>,
    ) -> Checked {
        if self.role == Role::Branch {
            return refuse(span, "a branch cannot take a second input; merge before it");
        }
        let mut checker = Checker::new(other.stages, Role::Input);
        let outcome = checker
            .run()
            .and_then(|()| match_keys(key.as_ref(), checker.key.as_ref(), other.head.span));
        if let Err(stop) = outcome {
            self.abandon(span, Some(other.head), checker.line);
            return Err(stop);
        }
        if let Some((key, other)) = key.as_mut().zip(checker.key)
            && key.labels[0] != other.labels[0]
        {
            key.labels[0] += &format!(" and {}", other.labels[0]);
        }
        let other = Flow {
            head: other.head,
            line: checker.line,
        };
        let is_keyed = key.is_some();
        self.push(
            span,
            label,
            StepKind::Merge {
                merge,
                other,
                is_keyed,
            },
        );
        self.key = key;
        Ok(())
    }

    fn refuse_loose_key(&self) -> Checked {
        // `key_by()` has its own error.
        if let Some(StepKind::KeyBy(Some(Selector::Fields(fields)))) =
            self.line.steps.last().map(|step| &step.kind)
            && matches!(fields[0].gap, Some(Gap::Blank(_)))
        {
            return Ok(());
        }
        self.key.as_ref().map_or(Ok(()), |key| {
            refuse(
                key.span,
                format!(
                    "`key_by` has no effect by itself; follow it with {}, or write it inside a join's argument",
                    keyed::STAGES
                ),
            )
        })
    }
}

/// `head` is that of the second input.
fn match_keys(first: Option<&keyed::Key>, second: Option<&keyed::Key>, head: Span) -> Checked {
    match (first, second) {
        (Some(_), None) => refuse(
            head,
            "this input has no key, and the one before it has; end it in `| key_by(field)`",
        ),
        (None, Some(key)) => refuse(
            key.span,
            "this `key_by` has no effect, as the other input has no key; key both, or key the merged stream",
        ),
        (_, Some(keyed::Key { ttl: Some(ttl), .. })) => refuse(
            ttl.keyword.span(),
            "put `ttl` on the first input's `key_by`, where it covers both",
        ),
        _ => Ok(()),
    }
}

fn branch(stages: Vec<Stage>) -> (Line, Checked) {
    let last = stages
        .last()
        .map_or_else(Span::call_site, |stage| stage.name.span());
    let mut checker = Checker::new(stages, Role::Branch);
    let mut outcome = checker.run().and_then(|()| checker.refuse_loose_key());
    if outcome.is_ok() && checker.line.sink.is_none() {
        let message = "this branch would lose its records; end it in a sink, such as `| print` or `| write_csv(…)`";
        outcome = refuse(last, message);
    }
    (checker.line, outcome)
}

fn fated(fate: Fate) -> Checked<Option<Line>> {
    let Fate::Branch(stages) = fate else {
        return Ok(None);
    };
    let (line, outcome) = branch(stages);
    outcome.map(|()| Some(line))
}
