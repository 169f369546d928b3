//! The compiler behind `pipeline!`. Depend on `fuseline`, which re-exports it.
