use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

#[test]
fn as_for_iterators() {
    let seen = AtomicUsize::new(0);
    let numbers = pipeline! {
        1..10_u32
        | filter(|n| n % 2 == 1)
        | inspect(|_| _ = seen.fetch_add(1, Ordering::Relaxed))
        | filter_map(|n| n.checked_sub(3))
        | flat_map(|n| [n, n + 1])
        | flat_map(|n, out| if n > 0 { out.emit(n.to_string()) })
        | map(|text| text + "!")
    };
    assert_eq!(shown(numbers), "[1!, 2!, 3!, 4!, 5!, 6!, 7!]");
    assert_eq!(seen.into_inner(), 5);
}

#[test]
fn nothing_that_is_emitted_after_a_halt_goes_on() {
    let mut seen = Vec::new();
    let error = pipeline! {
        ["1 2", "3 x 4 y", "5"]
        | flat_map(|line, out| line.split(' ').for_each(|word| out.emit(word)))
        | try_map(|word| word.parse::<u8>())
    }
    .for_each(|n| seen.push(n))
    .unwrap_err();
    assert_eq!(seen, [1, 2, 3]);
    assert!(error.to_string().contains(r#"in "x""#), "{error}");
}

#[test]
fn named_functions_and_annotations_are_coerced() {
    fn filter(word: &str) -> bool {
        !word.is_empty()
    }
    let words = ["a", "", "bc"].map(String::from);
    assert_eq!(shown(pipeline!(&words | filter | map(str::len))), "[1, 2]");
    assert_eq!(
        shown(pipeline!(
            &sample() | filter(|r: &Reading| r.vc < 9) | map(|r: &Reading| -> i32 { r.vc })
        )),
        "[5]"
    );
}

#[test]
fn take_takes_any_integer() {
    let (two, negative) = (2_u8, -1);
    assert_eq!(
        shown(pipeline!(0..|take(3)| take(two) | take({ two + 1 }))),
        "[0, 1]"
    );
    assert!(failure(pipeline!(0..3 | take(negative))).contains("negative"));
}

#[test]
fn project_moves_or_clones() {
    #[derive(Debug)]
    struct Unique;
    assert_eq!(
        shown(pipeline!([(Unique, (1, 2), 'c')] | project(2, 0, 1.1, 2))),
        "[(c, Unique, 2, c)]".replace('c', "'c'")
    );
    assert_eq!(
        shown(pipeline!(&sample()[..1] | project(id, vc))),
        "[(a, 10)]"
    );
}

#[test]
fn a_bad_row_has_its_text() {
    let error = failure(pipeline!(["1", "x"] | try_map(str::parse::<i32>)));
    assert!(
        error.contains("\"x\"") && error.contains("after `try_map`"),
        "{error}"
    );
}

#[test]
fn try_map_needs_no_type_of_error() {
    let mut causes = Vec::new();
    let numbers = pipeline! {
        ["a=1", "b", "=2", "c=x", "d=300", "e=0"]
        | try_map(|line| {
            let (name, number) = line.split_once('=').ok_or("no `=`")?;
            if name.is_empty() {
                return Err("no name".into());
            }
            Ok(number.parse::<i32>().unwrap_or(-1))
        })
        | on_error(for_each(|row| causes.push(row.cause)))
        | try_map(|n| Ok(u8::try_from(n)?)) | on_error(skip)
        | try_map(|n| if n > 0 { Ok(n) } else { Err(n) }) | on_error(skip)
    };
    assert_eq!(shown(numbers), "[1]");
    assert_eq!(causes, ["no `=`", "no name"]);
}
