//! The checkpoints in `v1/`, which the first release wrote and every later one must open.
//!
//! Once released they never change. `FUSELINE_NEW_FIXTURES=1` writes the ones that are missing.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/checkpoints/v1")
        .join(name)
}

pub fn keep_if_new(name: &str, folder: &Path) {
    if env::var_os("FUSELINE_NEW_FIXTURES").is_some() && !path(name).exists() {
        fs::create_dir_all(path("")).unwrap();
        fs::copy(folder.join("checkpoint"), path(name)).unwrap();
    }
}

/// Makes it the checkpoint in `folder`.
pub fn put_back(name: &str, folder: &Path) {
    fs::copy(path(name), folder.join("checkpoint")).unwrap();
}
