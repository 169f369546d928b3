//! The ways in which a pipeline can be made to run. None of them may change its output.

use fuseline::__private::{Strategy, Tuning};
use fuseline::Pipeline;

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    threads: usize,
    tuning: Tuning,
}

impl Setting {
    /// 1, 2 and 7 threads: left to the engine, and with each strategy forced at several chunk sizes
    /// and numbers of partitions.
    pub fn all() -> impl Iterator<Item = Self> {
        let shapes = [
            (1, Some(3)),
            (2, None),
            (7, Some(1)),
            (64, Some(16)),
            (150, Some(1)),
            (500, Some(5)),
        ];
        let forced = Strategy::ALL.into_iter().flat_map(move |strategy| {
            shapes.map(|(chunk, partitions)| Tuning {
                chunk: Some(chunk),
                partitions,
                strategy: Some(strategy),
            })
        });
        let tunings = [Tuning::default()].into_iter().chain(forced);
        tunings.flat_map(|tuning| [1, 2, 7].map(|threads| Self { threads, tuning }))
    }

    pub fn apply<P: Pipeline>(self, pipeline: P) -> impl Pipeline<Item = P::Item> {
        pipeline.threads(self.threads).tuning(self.tuning)
    }
}
