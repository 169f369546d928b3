use std::fmt;

use crate::Timestamp;

/// The `out` of `flat_map(|record, out| …)`.
///
/// ```
/// # use fuseline::prelude::*;
/// let letters = pipeline!(["ab", "c"] | flat_map(|word, out| word.chars().for_each(|c| out.emit(c))));
/// assert_eq!(letters.collect()?, ['a', 'b', 'c']);
/// # Ok::<(), fuseline::Error>(())
/// ```
pub struct Emitter<'a, T>(pub(crate) &'a mut dyn FnMut(T));

impl<T> Emitter<'_, T> {
    /// Sends a record on. The stages that follow may run on it before this returns.
    #[inline(always)]
    pub fn emit(&mut self, record: T) {
        self.0(record);
    }
}

impl<T> fmt::Debug for Emitter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Emitter").finish_non_exhaustive()
    }
}

/// The `out` of a window function.
///
/// ```
/// # use fuseline::prelude::*;
/// let spans = pipeline! {
///     [3, 9, 4] | window_all(count 3)
///     | process(|_, _, records, out| out.emit(records[2] - records[0]))
/// };
/// assert_eq!(spans.collect()?, [1]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Debug)]
pub struct WindowEmitter<T> {
    pub(crate) results: Vec<T>,
    pub(crate) watermark: Timestamp,
}

impl<T> WindowEmitter<T> {
    /// Sends a result on. Its event time is the last instant of the window.
    #[inline]
    pub fn emit(&mut self, result: T) {
        self.results.push(result);
    }

    /// The watermark at the moment of firing.
    pub fn watermark(&self) -> Timestamp {
        self.watermark
    }
}

impl<T> Default for WindowEmitter<T> {
    fn default() -> Self {
        Self {
            results: Vec::new(),
            watermark: Timestamp::MIN,
        }
    }
}
