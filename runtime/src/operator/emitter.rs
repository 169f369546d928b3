use crate::Timestamp;

/// The `out` of `flat_map(|record, out| …)`.
///
/// ```
/// # use fuseline::prelude::*;
/// let letters = pipeline!(["ab", "c"] | flat_map(|word, out| word.chars().for_each(|c| out.emit(c))));
/// assert_eq!(letters.collect()?, ['a', 'b', 'c']);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Debug)]
pub struct Emitter<T>(Vec<T>);

impl<T> Emitter<T> {
    /// Sends a record on.
    #[inline]
    pub fn emit(&mut self, record: T) {
        self.0.push(record);
    }

    #[doc(hidden)]
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.0.drain(..)
    }
}

impl<T> Default for Emitter<T> {
    fn default() -> Self {
        Self(Vec::new())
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
