//! A running count of each word, as in Flink's first example.
//!
//! `cargo run --example word_count [PATH]`

use fuseline::prelude::*;

const BUNDLED: &str = "To be, or not to be,\nthat is the question";

fn main() -> Result<(), fuseline::Error> {
    let lines = match std::env::args_os().nth(1) {
        Some(path) => read_lines(path),
        None => read_lines(std::io::Cursor::new(BUNDLED)),
    };
    pipeline! {
        lines
        | flat_map(|line, out| {
            let words = line.split(|c: char| !c.is_alphanumeric());
            for word in words.filter(|word| !word.is_empty()) {
                out.emit((word.to_lowercase(), 1_u64));
            }
        })
        | key_by(0)
        | sum(1)
        | map(|(word, count)| format!("{word} {count}"))
        | print
    }
    .run()?;
    Ok(())
}
