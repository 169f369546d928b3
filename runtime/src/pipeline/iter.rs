//! A run that is stepped as its results are asked for.

use std::cell::Cell;

use std::rc::Rc;

use super::{Pipeline, Runnable};
use crate::exec::{Driver, Job, ToSink};
use crate::{Error, Halt, Sink};

/// Gathers a step's results, and puts them on the shelf.
struct Handover<T> {
    results: Vec<T>,
    shelf: Rc<Cell<Vec<T>>>,
}

impl<T> Handover<T> {
    fn hand_over(&mut self) {
        let mut shelved = self.shelf.take();
        if shelved.is_empty() {
            let next = Vec::with_capacity(self.results.len());
            shelved = std::mem::replace(&mut self.results, next);
        }
        shelved.append(&mut self.results);
        self.shelf.set(shelved);
    }
}

impl<T> Sink<T> for Handover<T> {
    #[inline]
    fn write(&mut self, result: T) -> Result<(), Halt> {
        self.results.push(result);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Halt> {
        self.hand_over();
        Ok(())
    }

    fn describe(&self) -> String {
        "for_each".into()
    }
}

impl<T> Drop for Handover<T> {
    fn drop(&mut self) {
        self.hand_over();
    }
}

struct Stepper<T, J> {
    /// An error waits here until the results before it are taken.
    driver: Option<Result<Driver<J>, Error>>,
    shelf: Rc<Cell<Vec<T>>>,
}

impl<T, J: Job> Stepper<T, J> {
    /// The next results, or how the run ended.
    #[inline(never)]
    fn refill(&mut self) -> Result<Vec<T>, Option<Error>> {
        loop {
            let results = self.shelf.take();
            if !results.is_empty() {
                return Ok(results);
            }
            let Some(Ok(driver)) = &mut self.driver else {
                return Err(self.driver.take().and_then(Result::err));
            };
            if let Some(outcome) = driver.step() {
                self.driver = outcome.err().map(Err);
            }
        }
    }
}

pub(super) fn start<P: Pipeline<Item: Send>>(
    pipeline: P,
) -> impl Iterator<Item = Result<P::Item, Error>> {
    let shelf = Rc::new(Cell::new(Vec::new()));
    let sink = Handover {
        results: Vec::new(),
        shelf: Rc::clone(&shelf),
    };
    let driver = Some(Runnable::new(pipeline, ToSink::holding(sink)).start());
    // Boxed, so that the caller's loop can keep `ready` in registers.
    let mut stepper = Box::new(Stepper { driver, shelf });
    let mut ready = Vec::new().into_iter();
    std::iter::from_fn(move || {
        if ready.len() == 0 {
            match stepper.refill() {
                Ok(results) => ready = results.into_iter(),
                Err(error) => return error.map(Err),
            }
        }
        ready.next().map(Ok)
    })
}
