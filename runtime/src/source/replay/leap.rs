//! How the processes of a cluster pass over text without reading it.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::checkpoint::Fingerprint;
use crate::source::SourceContext;
use crate::source::text::Position;

/// A shared source that can go straight to where another process's copy of it stands.
pub trait Leap {
    /// Whether leaping costs less than reading.
    fn is_seekable(&self) -> bool;

    /// Where it stands.
    fn foothold(&self) -> Foothold;

    /// Goes on to `foothold`. All that leap there, its finder included, then give the same chunks.
    fn leap(&mut self, foothold: Foothold, cx: &mut SourceContext<'_>) -> Result<(), Error>;
}

/// A place between two records, with all that one would have learnt by reading up to it.
#[derive(Serialize, Deserialize)]
pub struct Foothold {
    /// How many files are behind it.
    pub(crate) file: usize,
    /// With checkpoints, those that have ended since the last leap.
    pub(crate) passed: Vec<Fingerprint>,
    /// `None` after the last file.
    pub(crate) position: Option<Position>,
    pub(crate) bytes_per_line: usize,
}
