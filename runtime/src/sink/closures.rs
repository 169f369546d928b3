//! The sinks behind `for_each`, `try_for_each` and `collect`.

use super::Sink;
use crate::{Error, Halt};

/// `for_each(f)`.
pub struct ForEach<F>(pub F);

impl<T, F: FnMut(T)> Sink<T> for ForEach<F> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Halt> {
        self.0(record);
        Ok(())
    }

    fn describe(&self) -> String {
        "for_each".into()
    }
}

pub(crate) struct TryForEach<F>(pub(crate) F);

impl<T, F: FnMut(T) -> Result<(), E>, E: Into<Box<dyn std::error::Error + Send + Sync>>> Sink<T>
    for TryForEach<F>
{
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Halt> {
        self.0(record).map_err(|cause| Error::other(cause).into())
    }
}

pub(crate) struct Collect<'a, T>(pub(crate) &'a mut Vec<T>);

impl<T> Sink<T> for Collect<'_, T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Halt> {
        self.0.push(record);
        Ok(())
    }
}
