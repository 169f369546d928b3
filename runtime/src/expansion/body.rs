//! All that generated items name. They import it, so that the user's names cannot get in the way.

pub use std::fmt;
pub use std::iter::Iterator;
pub use std::marker::{Send, Sync};
pub use std::ops::Fn;
pub use std::option::Option::{self, Some};
pub use std::result::Result::{self, Err, Ok};
pub use std::vec::Vec;

pub use serde::{self, Deserialize, Serialize};

pub use super::stateless::{Attempt, Emit, Expand};
pub use super::timing::ReadTime;
pub use crate::Error;
pub use crate::exec::{Body, Marks};
pub use crate::flow::{Flow, Meta, Push, Reject, fits_sieve, sieve};
