//! Why a row does not fit its record.

use std::fmt;

#[derive(Debug)]
pub(super) struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: String,
    /// The column, and the fields within it, joined by dots.
    path: String,
    missing: Option<&'static str>,
}

impl Fault {
    #[cold]
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            cause: cause.to_string(),
            path: String::new(),
            missing: None,
        }))
    }

    #[cold]
    pub(super) fn within(mut self, column: &str) -> Self {
        let dot = if self.0.path.is_empty() { "" } else { "." };
        self.0.path = format!("{column}{dot}{}", self.0.path);
        self
    }

    /// The field of the record itself for which the file has no column, if that is the fault.
    pub(super) fn missing_column(&self) -> Option<&'static str> {
        self.0.missing.filter(|_| self.0.path.is_empty())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.path.is_empty() {
            write!(f, "column `{}`: ", self.0.path)?;
        }
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Fault {}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }

    fn missing_field(field: &'static str) -> Self {
        let mut fault = Self::new(format_args!("missing field `{field}`"));
        fault.0.missing = Some(field);
        fault
    }
}
