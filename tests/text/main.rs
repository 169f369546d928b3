//! Text sources and sinks, and the heads that can block.

mod agreement;
mod csv_errors;
mod csv_forms;
mod files;
mod jsonl;
mod live;
mod output_files;
mod rows;
mod support;
mod times;
