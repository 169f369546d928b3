//! Misuse does not compile. `TRYBUILD=overwrite` writes the expected errors anew.

use std::fs;

const CASES: &str = "tests/ui/cases";

#[test]
#[rustversion::attr(
    not(stable(1.95)),
    ignore = "rustc words its part of an error anew with each version"
)]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail(format!("{CASES}/*.rs"));
}

#[test]
fn each_mistake_gives_one_short_error_in_the_users_words() {
    let paths = fs::read_dir(CASES)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for case in paths.filter(|path| path.extension().unwrap() == "rs") {
        let text = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let lines: Vec<_> = text.lines().collect();
        let reports = lines
            .iter()
            .filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(reports.count(), 1, "{text}");
        assert!(lines.len() <= 25, "{text}");
        assert!(lines[1].contains(&format!("--> {CASES}")), "{text}");
        for internal in [
            "__",
            "Ty<",
            "Then<",
            "Fused",
            "Stages",
            "{closure",
            "fuseline::pipeline",
        ] {
            assert!(!lines[0].contains(internal), "{text}");
        }
    }
}
