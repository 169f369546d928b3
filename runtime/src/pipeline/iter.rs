//! A run that is stepped as its results are asked for.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::{Pipeline, Runnable};
use crate::Error;
use crate::exec::ToSink;
use crate::sink::ForEach;

pub(super) fn start<P: Pipeline<Item: Send>>(
    pipeline: P,
) -> impl Iterator<Item = Result<P::Item, Error>> {
    let results = Rc::new(RefCell::new(VecDeque::new()));
    let sink = ForEach({
        let results = Rc::clone(&results);
        move |result| results.borrow_mut().push_back(result)
    });
    let mut driver = Some(Runnable::new(pipeline, ToSink::holding(sink)).start());
    std::iter::from_fn(move || {
        loop {
            if let Some(result) = results.borrow_mut().pop_front() {
                return Some(Ok(result));
            }
            let Ok(running) = driver.as_mut()? else {
                return driver.take()?.err().map(Err);
            };
            if let Some(outcome) = running.step() {
                driver = outcome.err().map(Err);
            }
        }
    })
}
