use std::fmt;

use crate::Window;

/// One window's result for one key.
///
/// ```
/// # use fuseline::prelude::*;
/// let sums = pipeline! {
///     [("s1", 1, 7), ("s1", 2, 8)] | event_time(1 in s)
///     | key_by(0) | window(tumbling 5s) | aggregate(Sum(2))
/// };
/// let w = sums.collect()?[0];
/// assert_eq!((w.key, w.window.end.as_millis(), w.value, w.firing), ("s1", 5_000, 15, Firing::OnTime));
/// assert_eq!(w.to_string(), r#""s1" [1970-01-01T00:00:00Z, 1970-01-01T00:00:05Z): 15"#);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub struct Windowed<K, V> {
    /// The key; `()` after `window_all`.
    pub key: K,
    /// The window; [`Window::GLOBAL`] for `count` and `global`.
    pub window: Window,
    /// The result.
    pub value: V,
    /// Whether the window was complete.
    pub firing: Firing,
}

/// Prints `"s1" [start, end): 7.5`, and marks a firing that is not on time. The key and the value
/// need only `Debug`, and a precision such as `{:.1}` applies to the floats in the value.
impl<K: fmt::Debug, V: fmt::Debug> fmt::Display for Windowed<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if size_of::<K>() > 0 {
            write!(f, "{:?} ", self.key)?;
        }
        write!(f, "{}: ", self.window)?;
        self.value.fmt(f)?;
        f.write_str(match self.firing {
            Firing::Early => " (early)",
            Firing::OnTime => "",
            Firing::Correction => " (correction)",
        })
    }
}

/// When a window fired.
///
/// ```
/// # use fuseline::prelude::*;
/// let firings = pipeline! {
///     [("a", 1), ("b", 6), ("a", 2)] | event_time(1 in s, max_delay 0s) | filter(|r| r.0 == "a")
///     | window_all(tumbling 5s) | trigger(every 3s) | allowed_lateness(1m)
///     | aggregate(Count) | map(|w| w.firing)
/// };
/// assert_eq!(firings.collect()?, [Firing::Early, Firing::OnTime, Firing::Correction]);
/// # Ok::<(), fuseline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Firing {
    /// A trigger fired it before its end.
    Early,
    /// The watermark reached its end, or a count window filled.
    OnTime,
    /// A record came after its end, within the allowed lateness.
    Correction,
}
