//! Gathers a `key_by`, its window, the window's policies and its function into one step.

use proc_macro2::Span;
use quote::quote;
use syn::Ident;

use super::time::{self, Need};
use super::{Checked, Checker, Stop, fated, refuse};
use crate::ast::{
    Duration, Function, Join, Kind, Merge, Process, Reduction, Setting, Stage, When, Window,
    WindowKind,
};
use crate::flow::{Computation, Keyed, Late, Operation, Policies, StepKind};

pub const STAGES: &str = "`window`, `aggregate`, `reduce`, `sum`, `process` or `join`";
const FUNCTIONS: &str =
    "`aggregate`, `reduce`, `sum`, `min`, `max`, `min_by`, `max_by` or `process`";

/// A keyed step in the making.
pub struct Key {
    /// Of its `key_by`.
    pub span: Span,
    pub labels: Vec<String>,
    pub ttl: Option<Setting<Duration>>,
}

pub fn refuse_policy<T>(name: &Ident) -> Checked<T> {
    let place = if name == "on_late" {
        "between `window(…)` and its function, or right after a join or `sort_by_time`"
    } else {
        "between `window(…)` and its function"
    };
    refuse(
        name.span(),
        format!("`{name}` has no effect here; put it {place}"),
    )
}

impl Checker {
    pub(super) fn keyed(&mut self, mut key: Key, Stage { name, label, kind }: Stage) -> Checked {
        let span = name.span();
        if let Kind::Merge(merge, other) = kind {
            return self.merge(span, label, merge, other, Some(key));
        }
        key.labels.push(label);
        let (operation, late) = match kind {
            Kind::Window(window) => return self.windowed(key, &name, window, None),
            Kind::Reduction(Reduction::Aggregate(_, Some(finish))) => {
                return refuse(
                    finish.span(),
                    "a window function needs a window; put `window(…)` before `aggregate`",
                );
            }
            Kind::Reduction(_) | Kind::Process(_)
                if self
                    .stages
                    .peek()
                    .is_some_and(|next| matches!(next.kind, Kind::Window(_))) =>
            {
                return refuse(
                    span,
                    format!("`{name}` goes after its window: `window(…) | {name}(…)`"),
                );
            }
            Kind::Reduction(reduction) => (Operation::Rolling(reduction), None),
            Kind::Process(process) => (Operation::Process(keyed_process(process)?), None),
            Kind::Join(other, join) => {
                if let Some(other) = other {
                    self.merge(span, "connect".into(), Merge::Connect, other, Some(key))?;
                    key = self.key.take().ok_or(Stop(None))?;
                }
                let (window, computation) = match join {
                    Join::Windowed(window, kind) => (window, Computation::Join(kind)),
                    Join::CoGroup(window, function) => (window, Computation::CoGroup(function)),
                    Join::Interval(interval, kind) => {
                        let late = self.on_late()?;
                        return self.finish(
                            key,
                            span,
                            Operation::IntervalJoin(interval, kind),
                            late,
                            None,
                        );
                    }
                };
                return self.windowed(key, &name, window, Some(computation));
            }
            Kind::WindowAll(_) => {
                return refuse(
                    span,
                    "`window_all` ignores the key; after `key_by`, write `window`",
                );
            }
            Kind::AllowedLateness(_) | Kind::Evict(_) | Kind::Trigger(_) | Kind::OnLate(_) => {
                return refuse_policy(&name);
            }
            Kind::KeyBy(..) => {
                return refuse(
                    span,
                    "the stream has a key already; to key by two fields, write `key_by(a, b)`",
                );
            }
            Kind::Sink(_) => {
                self.key = Some(key);
                return self.refuse_loose_key();
            }
            _ => {
                let message = format!(
                    "`{name}` takes no key, so put it before `key_by`; after that comes {STAGES}"
                );
                return refuse(span, message);
            }
        };
        self.finish(key, span, operation, late, None)
    }

    /// Takes the policies after `window`, and then its function unless it is `known`.
    pub(super) fn windowed(
        &mut self,
        mut key: Key,
        name: &Ident,
        window: Window,
        known: Option<Computation>,
    ) -> Checked {
        let (mut policies, mut late, mut moving) = (Policies::default(), None, None);
        while let Some(Stage { name, label, kind }) = self.stages.next_if(is_policy) {
            refuse_needless(&name, &kind, &window.kind)?;
            key.labels.push(label);
            let (is_repeated, needs_moving_time) = match kind {
                Kind::AllowedLateness(lateness) => {
                    (policies.lateness.replace(lateness).is_some(), true)
                }
                Kind::Evict(evict) => (policies.evict.replace(evict).is_some(), false),
                Kind::Trigger(trigger) => {
                    let is_timed = matches!(trigger.when, When::Every(_));
                    (policies.trigger.replace(trigger).is_some(), is_timed)
                }
                Kind::OnLate(fate) => {
                    let (name, branch) = (name.clone(), fated(fate)?);
                    (late.replace(Late { name, branch }).is_some(), true)
                }
                _ => return Err(Stop(None)),
            };
            if is_repeated {
                return refuse(
                    name.span(),
                    format!("this window has `{name}` already; remove one"),
                );
            }
            moving = moving.or(needs_moving_time.then_some(name));
        }
        let (span, mut computation) = match known {
            Some(computation) => (name.span(), computation),
            None => self.computation(&mut key, name)?,
        };
        settle_results(&mut computation);
        if matches!(window.kind, WindowKind::Global) && policies.trigger.is_none() {
            return refuse(
                window.span,
                "a `global` window never ends; add `| trigger(count 100)`, or `| trigger(watermark)` to fire at the end of the input",
            );
        }
        self.finish(
            key,
            span,
            Operation::Windowed(window, policies, computation),
            late,
            moving,
        )
    }

    /// The function that must follow the stage `window`.
    fn computation(&mut self, key: &mut Key, window: &Ident) -> Checked<(Span, Computation)> {
        let stage = self
            .next()?
            .filter(|stage| !matches!(stage.kind, Kind::Sink(_)));
        let Some(Stage { name, label, kind }) = stage else {
            return refuse(
                window.span(),
                format!("`{window}` has no effect by itself; follow it with {FUNCTIONS}"),
            );
        };
        key.labels.push(label);
        let computation = match kind {
            Kind::Reduction(reduction) => Computation::Reduction(reduction),
            Kind::Process(Process {
                on_timer: Some(on_timer),
                ..
            }) => {
                return refuse(
                    on_timer.keyword.span(),
                    "a window has no timers; use `trigger`, or `process` right after `key_by`",
                );
            }
            Kind::Process(Process { function, .. }) => {
                Computation::Process(taking(function, &["key", "window", "records", "out"])?)
            }
            Kind::Join(..) => {
                return refuse(
                    name.span(),
                    format!("`{name}` takes its window as an argument; remove `{window}(…)`"),
                );
            }
            Kind::Window(_) | Kind::WindowAll(_) | Kind::KeyBy(..) => {
                return refuse(
                    name.span(),
                    format!("the window before this has no function; follow it with {FUNCTIONS}"),
                );
            }
            _ => {
                return refuse(
                    name.span(),
                    format!(
                        "`{name}` cannot follow a window; put it before `key_by`, or after the window's {FUNCTIONS}"
                    ),
                );
            }
        };
        Ok((name.span(), computation))
    }

    /// Takes an `on_late`, if that is next.
    pub(super) fn on_late(&mut self) -> Checked<Option<Late>> {
        match self
            .stages
            .next_if(|stage| matches!(stage.kind, Kind::OnLate(_)))
        {
            Some(Stage {
                name,
                kind: Kind::OnLate(fate),
                ..
            }) => Ok(Some(Late {
                name,
                branch: fated(fate)?,
            })),
            _ => Ok(None),
        }
    }

    /// `policy` is the first of a window's policies that needs time to move.
    fn finish(
        &mut self,
        key: Key,
        span: Span,
        operation: Operation,
        late: Option<Late>,
        policy: Option<Ident>,
    ) -> Checked {
        let (option, keeps_keys) = match &operation {
            Operation::Process(process) => {
                (process.on_timer.as_ref().map(|timer| &timer.keyword), true)
            }
            Operation::Rolling(_) => (None, true),
            Operation::IntervalJoin(..) => (late.as_ref().map(|late| &late.name), false),
            Operation::Windowed(window, ..) => match &window.kind {
                WindowKind::Count { timeout, .. } => {
                    (timeout.as_ref().map(|timeout| &timeout.keyword), true)
                }
                kind => (None, !matches!(kind, WindowKind::Timed(_))),
            },
        };
        let ttl = key.ttl.as_ref().map(|ttl| &ttl.keyword);
        if let Some(ttl) = ttl.filter(|_| !keeps_keys) {
            return refuse(
                ttl.span(),
                "`ttl` has no effect here, as time windows and joins free their keys by themselves; remove it",
            );
        }
        let needs_moving_time = ttl.or(option).cloned().or(policy);
        let (need, blame) = match (&operation, &needs_moving_time) {
            (
                Operation::Windowed(
                    Window {
                        span,
                        kind: WindowKind::Timed(_),
                    },
                    ..,
                ),
                _,
            ) => (Need::Required, *span),
            (_, Some(option)) => (Need::Required, option.span()),
            (operation, None) => (time::need(operation), span),
        };
        time::imply(&mut self.line.steps, need, blame);
        let ttl = key.ttl.map(|ttl| ttl.value);
        let keyed = Keyed {
            operation,
            ttl,
            late,
            needs_moving_time,
        };
        self.push(
            span,
            key.labels.join(" | "),
            StepKind::Keyed(Box::new(keyed)),
        );
        Ok(())
    }
}

fn is_policy(stage: &Stage) -> bool {
    matches!(
        stage.kind,
        Kind::AllowedLateness(_) | Kind::Evict(_) | Kind::Trigger(_) | Kind::OnLate(_)
    )
}

fn refuse_needless(name: &Ident, policy: &Kind, window: &WindowKind) -> Checked {
    let reason = match (policy, window) {
        (_, WindowKind::Timed(_)) => return Ok(()),
        (Kind::AllowedLateness(_) | Kind::OnLate(_), _) => {
            "no record is late for a `count` or `global` window; remove it"
        }
        (Kind::Trigger(_), WindowKind::Count { .. } | WindowKind::SlidingCount { .. }) => {
            "a `count` window is its own trigger; use `window(global)`"
        }
        (Kind::Evict(_), WindowKind::SlidingCount { .. }) => {
            "`count … every …` is its own evictor; use `window(global)` and `trigger(count …)`"
        }
        _ => return Ok(()),
    };
    refuse(
        name.span(),
        format!("`{name}` has no effect here: {reason}"),
    )
}

fn taking(function: Function, parameters: &[&str]) -> Checked<Function> {
    function
        .taking("process", parameters)
        .map_err(|error| Stop(Some(error)))
}

/// A state that no closure names is `()`, and so are the results if none names `ctx`.
fn keyed_process(Process { function, on_timer }: Process) -> Checked<Process> {
    let mut function = taking(function, &["key", "state", "record", "ctx"])?;
    if let Function::Closure(closure) = &function
        && let Some(annotation) = &closure.parameters[1].annotation
        && let Ok(syn::Type::Path(_) | syn::Type::Tuple(_)) = syn::parse2(annotation.clone())
    {
        let message = "the state is lent to the closure; put `&mut` before its type";
        return Err(Stop(Some(syn::Error::new_spanned(annotation, message))));
    }
    for (index, unit) in [
        (1, quote!(&mut ())),
        (3, quote!(&mut __fuseline::Context<'_, (), _>)),
    ] {
        if on_timer
            .as_ref()
            .is_none_or(|timer| timer.value.ignores(index))
        {
            function.settle(index, unit);
        }
    }
    Ok(Process { function, on_timer })
}

/// A window function that never names `out` emits `()`s.
fn settle_results(computation: &mut Computation) {
    let (function, out) = match computation {
        Computation::Process(function)
        | Computation::Reduction(Reduction::Aggregate(_, Some(function))) => (function, 3),
        Computation::CoGroup(function) => (function, 4),
        _ => return,
    };
    function.settle(out, quote!(&mut __fuseline::WindowEmitter<()>));
}
