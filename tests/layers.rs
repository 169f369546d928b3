//! The runtime's modules use each other one way only, as `docs/architecture.md` draws them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each may use only those after it.
const LAYERS: &str = "expansion pipeline exec sink source row kafka compression cluster checkpoint \
    operator aggregate flow plan radix hints either identity summary time error place outlined events";

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(folder) => Vec::from_iter(folder.flat_map(|entry| files(entry.unwrap().path()))),
        Err(_) => Vec::from_iter(Some(path).filter(|path| path.extension() == Some("rs".as_ref()))),
    }
}

/// The file without its comments.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    String::from_iter(
        text.lines()
            .flat_map(|line| [line.split("//").next().unwrap(), "\n"]),
    )
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// The first name in each path that starts with `crate::`.
fn uses(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::")
        .skip(1)
        .flat_map(|path| match path.strip_prefix('{') {
            Some(list) => Vec::from_iter(words(list.split(';').next().unwrap())),
            None => Vec::from_iter(words(path).take(1)),
        })
}

#[test]
fn no_module_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/src");
    let mut depths: HashMap<_, _> = words(LAYERS).zip(0..).collect();
    let lib = code(&root.join("lib.rs"));
    for export in lib.split("\npub use ").skip(1) {
        let mut names = words(export.split(';').next().unwrap());
        if let Some(&depth) = depths.get(names.next().unwrap()) {
            depths.extend(names.map(|name| (name, depth)));
        }
    }

    let mut upward = Vec::new();
    for file in files(root.clone())
        .iter()
        .filter(|file| !file.ends_with("lib.rs"))
    {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let module = words(name).next().unwrap();
        let depth = depths
            .get(module)
            .unwrap_or_else(|| panic!("`{module}` is not in `LAYERS`"));
        let code = code(file);
        let above = uses(&code).filter(|used| depths.get(used).is_some_and(|other| other < depth));
        upward.extend(above.map(|used| format!("{name} uses `{used}`")));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
