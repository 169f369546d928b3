use super::*;

#[test]
fn tee_and_divert() {
    let (mut copies, mut odd) = (Vec::new(), Vec::new());
    let even = pipeline! {
        1..5
        | tee(map(|n| n * 10) | take(3) | for_each(|n| copies.push(n)))
        | divert(|n| n % 2 == 1, for_each(|n| odd.push(n)))
    };
    assert_eq!(shown(even), "[2, 4]");
    assert_eq!((copies, odd), (vec![10, 20, 30], vec![1, 3]));
}

#[test]
fn a_branch_has_windows_of_its_own() {
    let mut counts = Vec::new();
    let summary = pipeline! {
        sample()
        | tee(key_by(id) | window(tumbling 5s) | aggregate(Count) | for_each(|w| counts.push(w.value)))
        | for_each(drop)
    }
    .run();
    assert_eq!((summary.unwrap().records_out, counts), (4, vec![2, 1, 1]));
}

#[test]
fn on_error_covers_the_stage_before_it() {
    let (mut bad, mut good) = (Vec::new(), Vec::new());
    let summary = pipeline! {
        read_lines(&b"1\n\xff\nx\n9223372036854775807\n2\n"[..])
        | on_error(skip)
        | try_map(|line| line.parse::<i64>())
        | on_error(for_each(|row| bad.push(row.raw)))
        | event_time(|n| *n in s)
        | on_error(skip)
        | for_each(|n| good.push(n))
    }
    .run();
    assert_eq!(
        (summary.unwrap().bad, bad, good),
        (3, vec!["x".to_owned()], vec![1, 2])
    );
}

#[test]
fn sinks() {
    struct Total<'a>(&'a mut i32);
    impl fuseline::Sink<i32> for Total<'_> {
        fn write(&mut self, n: i32) -> Result<(), fuseline::Halt> {
            *self.0 += n;
            Ok(())
        }
    }
    let (mut total, mut lines) = (0, Vec::new());
    pipeline!(1..4 | tee(write_lines(&mut lines)) | sink(Total(&mut total)))
        .run()
        .unwrap();
    assert_eq!((total, &lines[..]), (6, &b"1\n2\n3\n"[..]));
    assert_eq!(
        pipeline!([(1, 2)] | tee(map(|pair| pair.0) | print) | print)
            .run()
            .unwrap()
            .records_out,
        1
    );
}
