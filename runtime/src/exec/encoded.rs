//! The end of a pipeline whose results are turned into bytes, on all threads.

use std::rc::Rc;

use super::{Ahead, Appetite, Downstream, Outpost, Pieces, Run, Signal};
use crate::flow::{Flow, Halt, Meta, Push};
use crate::place::Origin;
use crate::sink::{ByteSink, Encode, Sink};
use crate::{Error, Timestamp};

pub(crate) struct Encoding<S> {
    sink: S,
    outpost: Outpost,
    is_main: bool,
    has_halted: bool,
    written: u64,
    spare: Vec<Vec<u8>>,
    run: Rc<Run>,
}

impl<S> Encoding<S> {
    pub(crate) fn open<T>(mut sink: S, is_main: bool, run: &Rc<Run>) -> Result<Self, Error>
    where
        S: Sink<T>,
    {
        run.files.borrow_mut().write(sink.file())?;
        let outpost = Outpost::open(&mut sink, is_main, run)?;
        Ok(Self {
            sink,
            outpost,
            is_main,
            has_halted: false,
            written: 0,
            spare: Vec::new(),
            run: Rc::clone(run),
        })
    }

    #[inline]
    fn note(&mut self, flow: Flow, records: u64) -> Flow {
        flow.inspect_err(|_| self.has_halted = true)?;
        self.written += records;
        Ok(())
    }
}

/// A chunk's results.
pub(crate) enum Piece<T, E> {
    Encoded {
        encoder: E,
        bytes: Vec<u8>,
        records: u64,
    },
    Whole(Vec<T>),
}

impl<T, E: Encode<T>> Push<T> for Piece<T, E> {
    #[inline]
    fn record(&mut self, record: T, _: Meta<'_>) -> Flow {
        match self {
            Self::Encoded {
                encoder,
                bytes,
                records,
            } => {
                encoder.encode(&record, bytes)?;
                *records += 1;
            }
            Self::Whole(records) => records.push(record),
        }
        Ok(())
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }
}

impl<T, S: Sink<T>> Push<T> for Encoding<S> {
    #[inline]
    fn record(&mut self, record: T, _: Meta<'_>) -> Flow {
        let flow = self.sink.write(record);
        self.note(flow, 1)
    }

    #[inline]
    fn watermark(&mut self, _: Timestamp, _: Origin) -> Flow {
        Ok(())
    }
}

impl<T: Send, S: ByteSink<T>> Downstream<T> for Encoding<S> {
    type Piece = Piece<T, S::Encoder>;

    const IS_PROMPT: bool = true;

    #[inline(never)]
    fn piece(&mut self) -> Self::Piece {
        match self.sink.encoder() {
            Some(encoder) => Piece::Encoded {
                encoder,
                bytes: self.spare.pop().unwrap_or_default(),
                records: 0,
            },
            None => Piece::Whole(Vec::new()),
        }
    }

    #[inline(never)]
    fn absorb(&mut self, piece: Self::Piece) -> Flow {
        match piece {
            Piece::Encoded {
                mut bytes, records, ..
            } => {
                let flow = self.sink.write_bytes(&bytes);
                bytes.clear();
                self.spare.push(bytes);
                self.note(flow, records)
            }
            Piece::Whole(records) => {
                let meta = Meta::new(Timestamp::MIN, Origin::NONE);
                records
                    .into_iter()
                    .try_for_each(|record| self.record(record, meta))
            }
        }
    }

    #[inline(never)]
    fn signal(&mut self, signal: &mut Signal) -> Flow {
        if self.is_main {
            self.run.status().summary.records_out += std::mem::take(&mut self.written);
        }
        if let (Signal::Save, true) = (&signal, self.is_main && self.has_halted) {
            // The reader of a pipe has left. That ends the run, but the job is not finished.
            return Err(Halt::done());
        }
        if let Some(flow) = self.outpost.intercept(&mut self.sink, signal) {
            return self.note(flow, 0);
        }
        let flow = match signal {
            Signal::Close => self.sink.close().map_err(Into::into),
            Signal::Flush if !self.has_halted => self.sink.pause(),
            Signal::Abort => {
                self.run.notes.borrow_mut().extend(self.sink.abort());
                Ok(())
            }
            _ => Ok(()),
        };
        self.note(flow, 0)
    }

    fn appetite(&self) -> Appetite {
        Appetite {
            chunk: super::CACHED,
            ahead: Ahead::Other,
            pieces: Pieces::MayPay,
            watermarks: false,
            step: usize::MAX,
        }
    }
}
