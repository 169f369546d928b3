//! Events through `tracing`.

use std::fmt::{Debug, Write};
use std::sync::mpsc;

use fuseline::prelude::*;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, field::Field};

struct Lines(mpsc::Sender<String>);

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "fuseline" && *metadata.level() <= tracing::Level::INFO
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |_: &Field, value: &dyn Debug| write!(line, " | {value:?}").unwrap());
        let is_ours = std::thread::current()
            .name()
            .is_some_and(|name| name.starts_with("events::"));
        if is_ours {
            self.0.send(line).unwrap();
        }
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_run_reports_its_start_and_its_end_and_no_record() {
    let (lines, heard) = mpsc::channel();
    tracing::subscriber::set_global_default(Lines(lines)).unwrap();
    pipeline!(0..10_000 | filter(|n| n % 2 == 0))
        .threads(1)
        .collect()
        .unwrap();
    let error = pipeline!(["x"] | try_map(|text| text.parse::<u8>()))
        .threads(2)
        .collect()
        .unwrap_err();
    assert_eq!(
        heard.try_iter().collect::<Vec<_>>(),
        [
            "INFO | run started | 1",
            "INFO | run ended | 10000 records in, 5000 out",
            "INFO | run started | 2",
            &format!("ERROR | run failed | {error}"),
        ]
    );
}
