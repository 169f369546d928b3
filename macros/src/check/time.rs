//! Where the `#[event(time)]` field is read, when no stage says where time comes from.

use proc_macro2::Span;

use crate::ast::{Aggregates, Evict, Reduction, When};
use crate::flow::{Computation, IMPLIED_TIME, Operation, Policies, Step, StepKind};

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    None,
    /// It reads the time if there is one.
    Welcome,
    Required,
}

/// Makes sure of time for the stage at `blame`, which is to follow `steps`.
pub fn imply(steps: &mut Vec<Step>, need: Need, blame: Span) {
    imply_before(steps, steps.len(), need, blame);
}

fn imply_before(steps: &mut Vec<Step>, end: usize, need: Need, blame: Span) {
    if need == Need::None || is_timed(&steps[..end], bool::min) {
        return;
    }
    // A record that is filtered out still moves the watermark.
    let keeps_records = |step: &Step| match step.kind {
        StepKind::Stateless(stage, _) => stage.keeps_records,
        ref kind => matches!(kind, StepKind::KeyBy(_)),
    };
    let place = steps[..end]
        .iter()
        .rposition(|step| !keeps_records(step))
        .map_or(0, |last| last + 1);

    // Each input has a watermark of its own. And one input's written time is never overruled.
    let merge = steps[..place]
        .iter()
        .rposition(|step| matches!(step.kind, StepKind::Merge { .. }));
    if let Some(merge) =
        merge.filter(|&merge| merge + 1 == place || is_timed(&steps[..place], bool::max))
    {
        if let StepKind::Merge { other, .. } = &mut steps[merge].kind {
            imply(&mut other.line.steps, need, blame);
        }
        return imply_before(steps, merge, need, blame);
    }
    let is_required = need == Need::Required;
    let kind = StepKind::ImpliedTime { is_required };
    steps.insert(
        place,
        Step {
            span: blame,
            label: IMPLIED_TIME.into(),
            kind,
        },
    );
}

/// Whether `steps` are sure to give time. `merge` says what two inputs make together.
fn is_timed(steps: &[Step], merge: fn(bool, bool) -> bool) -> bool {
    steps.iter().fold(false, |so_far, step| match &step.kind {
        StepKind::EventTime(_)
        | StepKind::ProcessingTime
        | StepKind::ImpliedTime { is_required: true } => true,
        StepKind::Merge { other, .. } => merge(so_far, is_timed(&other.line.steps, merge)),
        _ => so_far,
    })
}

/// How much an operation that has no time window wants the records' times.
pub fn need(operation: &Operation) -> Need {
    let reduction = match operation {
        Operation::IntervalJoin(..)
        | Operation::Windowed(
            _,
            Policies {
                evict: Some(Evict::Older(_)),
                ..
            },
            _,
        ) => return Need::Required,
        Operation::Process(_) => return Need::Welcome,
        Operation::Windowed(
            _,
            Policies {
                trigger: Some(trigger),
                ..
            },
            _,
        ) if matches!(trigger.when, When::Custom(_)) => return Need::Welcome,
        Operation::Rolling(reduction)
        | Operation::Windowed(_, _, Computation::Reduction(reduction)) => reduction,
        Operation::Windowed(..) => return Need::None,
    };
    let reads_time = |aggregates: &Aggregates| {
        aggregates
            .iter()
            .any(|aggregate| matches!(aggregate.name.as_str(), "First" | "Last"))
    };
    match reduction {
        Reduction::Aggregate(aggregates, _) if reads_time(aggregates) => Need::Welcome,
        _ => Need::None,
    }
}
