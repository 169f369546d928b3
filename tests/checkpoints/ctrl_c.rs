//! The `resume` example, as its reader would run it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

#[test]
fn resume_suspends_on_ctrl_c_and_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output, state] =
        ["in.txt", "out.csv", "state"].map(|name| folder.path().join(name).display().to_string());
    let mut log = fs::File::create(&input).unwrap();
    // The second window has a record from each run.
    for (lines, average, summary) in [
        (
            "s1,1000,1\ns1,6000,2\n",
            ",1.0\n",
            "2 records in, 1 out, suspended\n",
        ),
        (
            "s1,7000,5\ns1,11000,9\n",
            ",3.5\n",
            "4 records in, 2 out, suspended\n",
        ),
    ] {
        log.write_all(lines.as_bytes()).unwrap();
        let mut child = Command::new(env!("CARGO"))
            .args([
                "run",
                "--quiet",
                "--features=checkpoint",
                "--example=resume",
                &input,
                &output,
                &state,
            ])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        while !fs::read_to_string(&output).is_ok_and(|text| text.ends_with(average)) {
            assert_eq!(child.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(10));
        }
        let interrupt = Command::new("kill")
            .args(["-INT", &child.id().to_string()])
            .status();
        assert!(interrupt.unwrap().success());
        assert_eq!(child.wait_with_output().unwrap().stdout, summary.as_bytes());
    }
    assert_eq!(fs::read_to_string(&output).unwrap().lines().count(), 3);
}
