//! The engine against a model that takes one record at a time, on seeded random inputs and sizes.
//!
//! Each key's results, the branch's records, the summary and the place of an error must be the
//! model's. Under every setting the whole output must be the same, to the last bit.
//! `FUSELINE_SEEDS` sets how many seeds each test tries.

mod keyed;
mod naive;
mod naive_windows;
#[path = "../support/settings.rs"]
mod settings;
mod streams;
mod trial;
mod windows;
