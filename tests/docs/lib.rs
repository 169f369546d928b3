//! The README and the pages in `docs/`: their Rust blocks are doctests, and what they quote is true.
//!
//! `language.md` is not here, since it is the rustdoc of `pipeline!`.

#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../../README.md")]
    struct Readme;

    #[cfg(feature = "checkpoint")]
    #[doc = include_str!("../../docs/checkpoints.md")]
    struct Checkpoints;

    #[cfg(feature = "cluster")]
    #[doc = include_str!("../../docs/clusters.md")]
    struct Clusters;

    #[doc = include_str!("../../docs/coming-from-flink.md")]
    struct ComingFromFlink;

    #[cfg(all(
        feature = "async",
        feature = "kafka",
        feature = "parquet",
        feature = "progress"
    ))]
    #[doc = include_str!("../../docs/connectors.md")]
    struct Connectors;

    #[doc = include_str!("../../docs/sources-and-sinks.md")]
    struct SourcesAndSinks;

    #[doc = include_str!("../../docs/time.md")]
    struct Time;
}

#[test]
fn the_readme_quotes_real_output() {
    let readme = include_str!("../../README.md");
    assert!(readme.contains(include_str!("../examples/water_sensors.txt")));
    assert!(readme.contains(include_str!("../ui/cases/window_without_key.stderr")));
}

#[test]
fn every_page_with_rust_in_it_is_listed_above() {
    for entry in std::fs::read_dir("docs").unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let page = std::fs::read_to_string(format!("docs/{name}")).unwrap_or_default();
        let is_listed = include_str!("lib.rs").contains(&name);
        assert!(
            is_listed || !page.contains("```rust"),
            "{name} is not tested"
        );
    }
}

#[test]
fn every_link_leads_to_a_file() {
    use std::{fs, path::PathBuf};

    let docs = fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|end| end == "md"));
    for page in pages.chain([PathBuf::from("README.md")]) {
        for after in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let link = after.split([')', '#']).next().unwrap();
            let is_there =
                link.is_empty() || link.contains("://") || page.with_file_name(link).exists();
            assert!(is_there, "{} links to {link}", page.display());
        }
    }
}

#[test]
fn the_performance_page_quotes_the_real_expansion() {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let page = include_str!("../../docs/performance.md");
    let quoted = page.split("```text").nth(1).unwrap().split("```").next();
    assert!(words(include_str!("../../docs/expansion.rs")).contains(&words(quoted.unwrap())));
}
