use std::fmt;

use crate::Window;

/// One window's result for one key.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Firing {
    /// A trigger fired it before its end.
    Early,
    /// The watermark reached its end, or a count window filled.
    OnTime,
    /// A record came after its end, within the allowed lateness.
    Correction,
}
