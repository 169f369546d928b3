//! What a keyed stage remembers of its input beside the rows. Each row and each watermark has a
//! *position* of its own, in input order.

use crate::Timestamp;
use crate::place::Origin;

/// A watermark, and its position.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) position: u64,
    pub(super) watermark: Timestamp,
    pub(super) origin: Origin,
}

/// The watermarks of a stretch of input, and the origins of its rows.
#[derive(Default)]
pub(super) struct Trail {
    /// They rise. They are kept apart from the rows because every partition needs them all.
    pub(super) steps: Vec<Step>,
    /// From each of these positions on, origin less position is the value beside it. Unless
    /// records were filtered out, that seldom changes.
    shifts: Vec<(u64, Origin)>,
    /// The last of those values.
    shift: Origin,
}

impl Trail {
    #[inline(always)]
    pub(super) fn note_row(&mut self, position: u64, origin: Origin) {
        let shift = origin.offset(position.wrapping_neg());
        if self.shift != shift {
            self.shift = shift;
            self.shifts.push((position, shift));
        }
    }

    pub(super) fn clear(&mut self) {
        self.steps.clear();
        self.shifts.clear();
        self.shift = Origin::NONE;
    }

    /// Adds a piece's trail, whose positions count from `base`, less the watermarks that do not
    /// rise above `watermark`.
    pub(super) fn append(&mut self, piece: &Self, base: u64, watermark: Timestamp) {
        let rising = &piece.steps[piece
            .steps
            .partition_point(|step| step.watermark <= watermark)..];
        self.steps.extend(rising.iter().map(|&step| Step {
            position: base + step.position,
            ..step
        }));
        self.shifts
            .push((base, Origin::NONE.offset(base.wrapping_neg())));
        self.shifts.extend(
            piece
                .shifts
                .iter()
                .map(|&(position, shift)| (base + position, shift.offset(base.wrapping_neg()))),
        );
    }

    /// The watermark that the row at `position` meets, if it is in this trail.
    pub(super) fn watermark_at(&self, position: u64) -> Option<Timestamp> {
        let before = self.steps.partition_point(|step| step.position < position);
        self.steps[..before].last().map(|step| step.watermark)
    }

    /// The steps that can be told apart, when `grain` gives the next watermark that can.
    pub(super) fn coarse_steps(
        &self,
        watermark: Timestamp,
        grain: impl Fn(Timestamp) -> Timestamp,
    ) -> Vec<Step> {
        let (mut coarse, mut next) = (Vec::new(), grain(watermark));
        for &step in &self.steps {
            if step.watermark >= next {
                coarse.push(step);
                next = grain(step.watermark);
            }
        }
        coarse
    }

    /// Reads the origins of rows from `position` on.
    pub(super) fn origins_from(&self, position: u64) -> Origins<'_> {
        let first = self
            .shifts
            .partition_point(|&(from, _)| from <= position)
            .saturating_sub(1);
        Origins {
            ahead: &self.shifts[first..],
            shift: Origin::NONE,
        }
    }
}

/// Finds the origins of rows, in order of position.
pub(super) struct Origins<'a> {
    ahead: &'a [(u64, Origin)],
    shift: Origin,
}

impl Origins<'_> {
    #[inline(always)]
    pub(super) fn of(&mut self, position: u64) -> Origin {
        while let [(from, shift), rest @ ..] = self.ahead
            && *from <= position
        {
            (self.shift, self.ahead) = (*shift, rest);
        }
        self.shift.offset(position)
    }
}
