//! Events through `tracing`. They mark the turns of a run, and are never sent for a record.

/// `event!(LEVEL, field = value, …, "message")`. Without the `tracing` feature the values are not
/// computed. Each is recorded as it displays.
macro_rules! event {
    ($level:ident, $($field:ident = $value:expr,)* $message:literal) => {{
        #[cfg(feature = "tracing")]
        tracing::event!(target: "fuseline", tracing::Level::$level, $($field = %$value,)* $message);
        #[cfg(not(feature = "tracing"))]
        if false {
            $(let _ = &$value;)*
        }
    }};
}
