use crate::Window;

/// One window's result for one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
