/// Forces choices that the engine otherwise makes by the stopwatch. None of them changes the
/// output, and the tests use them to show that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// Records in a chunk.
    pub chunk: Option<usize>,
    /// Partitions of each keyed stage.
    pub partitions: Option<usize>,
    /// How stages are fed.
    pub strategy: Option<Strategy>,
}

/// A way to feed a keyed stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Push each record through on the calling thread.
    Direct,
    /// Buffer each chunk's records by partition.
    Scatter,
    /// Fold each chunk's records into parts, where that is allowed.
    Combine,
    /// Change between the others from chunk to chunk, end steps early and, unless the partitions
    /// are forced, move all state to new ones between steps.
    Rotate,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 4] = [Self::Direct, Self::Scatter, Self::Combine, Self::Rotate];
}
