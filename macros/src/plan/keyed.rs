//! Picks the operator of a keyed stage, and works out what has to reach it.

use syn::Ident;

use crate::ast::{
    Aggregate, Duration, Evict, Interval, JoinKind, Process, Reduction, Selector, TimeWindow,
    Trigger, When, Window, WindowKind,
};
use crate::flow::{self, Computation, Operation, Policies};

pub struct Keyed {
    pub operator: Operator,
    pub ttl: Option<Duration>,
    pub late: Late,
    pub needs_moving_time: Option<Ident>,
    pub label: String,
    /// What crosses threads beside the key and the time.
    pub reads: String,
}

pub enum Operator {
    Rolling(Reduction),
    Process(Process),
    IntervalJoin(Interval, JoinKind),
    Windows(Box<Windows>),
}

pub struct Windows {
    /// `None` for one global window.
    pub layout: Option<TimeWindow>,
    pub policies: Policies,
    pub computation: Computation,
    /// Whether something beside the computation reads the records, so that they must stay whole.
    pub keeps_records: bool,
}

/// What becomes of late records.
#[derive(Clone, Copy, PartialEq)]
pub enum Late {
    Fail,
    Drop,
    Divert,
}

impl Late {
    pub(super) fn of(late: Option<&flow::Late>) -> Self {
        match late {
            None => Self::Fail,
            Some(flow::Late { branch: None, .. }) => Self::Drop,
            Some(_) => Self::Divert,
        }
    }
}

pub(super) fn plan(keyed: flow::Keyed, late: Late, label: String) -> Keyed {
    let operator = match keyed.operation {
        Operation::Rolling(reduction) => Operator::Rolling(reduction),
        Operation::Process(process) => Operator::Process(process),
        Operation::IntervalJoin(interval, kind) => Operator::IntervalJoin(interval, kind),
        Operation::Windowed(window, policies, computation) => {
            Operator::Windows(Box::new(windows(window, policies, computation, late)))
        }
    };
    Keyed {
        reads: reads(&operator).unwrap_or_else(|| "the whole record".into()),
        operator,
        ttl: keyed.ttl,
        late,
        needs_moving_time: keyed.needs_moving_time,
        label,
    }
}

/// As in Flink, a count window is a global one with a trigger, and an evictor if it slides.
fn windows(
    window: Window,
    mut policies: Policies,
    computation: Computation,
    late: Late,
) -> Windows {
    let layout = match window.kind {
        WindowKind::Timed(layout) => Some(layout),
        WindowKind::Global => None,
        WindowKind::Count { size, timeout } => {
            let when = When::Count(size, timeout.map(|timeout| timeout.value));
            policies.trigger = Some(Trigger { when, purges: true });
            None
        }
        WindowKind::SlidingCount { size, slide } => {
            let when = When::Count(slide, None);
            policies.trigger = Some(Trigger {
                when,
                purges: false,
            });
            policies.evict = Some(Evict::Count(size));
            None
        }
    };
    let keeps_records = late == Late::Divert
        || matches!(layout, Some(TimeWindow::SessionBy(_)))
        || matches!(
            policies.trigger,
            Some(Trigger {
                when: When::Custom(_),
                ..
            })
        );
    Windows {
        layout,
        policies,
        computation,
        keeps_records,
    }
}

/// What the operator reads of each record, unless that is all of it.
fn reads(operator: &Operator) -> Option<String> {
    let reduction = match operator {
        Operator::Rolling(reduction) => reduction,
        Operator::Windows(windows) if !windows.keeps_records => match &windows.computation {
            Computation::Reduction(reduction) => reduction,
            _ => return None,
        },
        _ => return None,
    };
    let Reduction::Aggregate(aggregates, _) = reduction else {
        return None;
    };
    let mut parts = Vec::new();
    for part in aggregates.iter().filter_map(read_by) {
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    Some(if parts.is_empty() {
        "nothing else".into()
    } else {
        parts.join(", ")
    })
}

/// Only the types tell whether a value can leave its record; the size that is shown beside this
/// does.
fn read_by(Aggregate { name, selector, .. }: &Aggregate) -> Option<String> {
    match (name.as_str(), selector) {
        ("Count", None) => None,
        ("MinBy" | "MaxBy" | "TopN", _) | ("", None) => Some("the whole record".into()),
        (_, Some(Selector::Fields(fields))) => {
            Some(Vec::from_iter(fields.iter().map(|field| format!("`{field}`"))).join(", "))
        }
        _ => Some(format!("what `{name}` reads")),
    }
}
