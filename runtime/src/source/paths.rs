//! Turns a path or a glob into files.

use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind};

/// The files that `path` names, sorted by name. A path that exists is never taken as a glob.
pub(crate) fn expand(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let pattern = match path.to_str() {
        Some(pattern) if pattern.contains(['*', '?', '[']) && !path.exists() => pattern,
        _ if path.is_dir() => {
            let error = Error::new(
                ErrorKind::Io,
                format_args!("{} is a folder", path.display()),
            );
            let glob = path.join("*");
            return Err(error.with_mend(format_args!("name its files with a glob, as in {glob:?}")));
        }
        _ => return Ok(vec![path.into()]),
    };
    let files = matches(Path::new(""), path)?;
    if files.is_empty() {
        let error = Error::new(ErrorKind::Io, format_args!("no file matches {pattern}"));
        return Err(error.with_mend("check the pattern and the working directory"));
    }
    Ok(files)
}

/// The files under `folder` that match `pattern`. Folders that exist are taken as they are spelled.
fn matches(folder: &Path, pattern: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut parts = pattern.components();
    if let Some(first) = parts.next().map(|first| folder.join(first))
        && first.is_dir()
    {
        return matches(&first, parts.as_path());
    }
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let pattern = Path::new(&folder).join(pattern);
    let pattern = pattern.to_string_lossy();
    // As in a shell, `*` passes over hidden files, such as those that are still being written.
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let invalid = |cause| Error::invalid(format_args!("{pattern} is no file and no glob: {cause}"));
    glob::glob_with(&pattern, options)
        .map_err(invalid)?
        .filter(|found| !found.as_ref().is_ok_and(|path| path.is_dir()))
        .collect::<Result<_, _>>()
        .map_err(|cause| Error::io(format_args!("cannot list {pattern}"), cause))
}
