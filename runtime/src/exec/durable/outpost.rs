use crate::checkpoint::Slot;
use crate::exec::{Run, Signal};
use crate::flow::Flow;
use crate::{Error, Sink};

/// Stands between a running sink and the signals of a checkpoint.
pub(crate) struct Outpost {
    /// `None` unless the run is durable.
    slot: Option<Slot>,
    is_main: bool,
    is_open: bool,
}

impl Outpost {
    /// Opens `sink` now, unless the run is durable: it then must not touch anything before all of
    /// the pipeline has been found to fit the checkpoint.
    pub(crate) fn open<T>(
        sink: &mut impl Sink<T>,
        is_main: bool,
        run: &Run,
    ) -> Result<Self, Error> {
        let Some(ledger) = run.ledger.as_ref() else {
            return sink.open().map(|()| Self {
                slot: None,
                is_main,
                is_open: true,
            });
        };
        let (slot, bookmark) =
            ledger.enlist_output(&sink.describe(), sink.file().as_deref(), is_main)?;
        if ledger.takes_checkpoints() {
            sink.resume(bookmark)?;
        }
        Ok(Self {
            slot: Some(slot),
            is_main,
            is_open: false,
        })
    }

    /// Returns the outcome of a signal that the sink is not to hear.
    pub(crate) fn intercept<T>(
        &mut self,
        sink: &mut impl Sink<T>,
        signal: &Signal,
    ) -> Option<Flow> {
        let slot = self.slot.as_ref()?;
        let outcome = match signal {
            Signal::Open => sink.open().map(|()| self.is_open = true),
            _ if !self.is_open => Ok(()),
            Signal::Save => {
                return Some(match Self::save(slot, sink) {
                    // A branch that has had enough does not stop the main line.
                    Err(halt) if !self.is_main && !halt.is_error() => Ok(()),
                    flow => flow,
                });
            }
            Signal::Committed => sink.committed(),
            _ => return None,
        };
        Some(outcome.map_err(Into::into))
    }

    fn save<T>(slot: &Slot, sink: &mut impl Sink<T>) -> Flow {
        if let Some(bookmark) = sink.bookmark(slot.is_finished())? {
            slot.put_bookmark(bookmark);
        }
        Ok(())
    }
}
