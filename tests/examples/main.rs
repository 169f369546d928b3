//! Runs each example as its reader would, and compares what it prints with the file beside this one.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Command, Output, Stdio};
use std::thread;

const SENSORS: &str = include_str!("../../examples/data/sensors.txt");

fn run(example: &str, args: &[&str], stdin: &str) -> Output {
    let mut child = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--example", example, "--"])
        .args(args)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(stdin.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap()
}

fn printed(example: &str, args: &[&str], stdin: &str) -> String {
    let output = run(example, args, stdin);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The address of a server that sends `text` to its first client and hangs up.
fn serve(text: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.accept()?.0.write_all(text.as_bytes()));
    address
}

macro_rules! with_no_arguments {
    ($($example:ident)*) => {$(
        #[test]
        fn $example() {
            let expected = include_str!(concat!(stringify!($example), ".txt"));
            assert_eq!(printed(stringify!($example), &[], ""), expected);
        }
    )*};
}

with_no_arguments!(water_sensors word_count fraud_detection pair_once top_three silent_sensor);

#[test]
fn water_sensors_reads_a_path_stdin_or_a_socket() {
    let expected = include_str!("water_sensors.txt");
    assert_eq!(
        printed("water_sensors", &["examples/data/sensors.txt"], ""),
        expected
    );
    assert_eq!(printed("water_sensors", &["-"], SENSORS), expected);
    assert_eq!(printed("water_sensors", &[&serve(SENSORS)], ""), expected);
}

#[test]
fn water_sensors_names_a_bad_line() {
    let output = run("water_sensors", &["-"], "s1,1000,7\n\ns1,2000\n");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("stdin, line 3: expected id,ts,vc"));
}

// The real clock decides these two. A window may end between the lines, so each allows for that.

#[test]
fn socket_reduce() {
    let output = printed("socket_reduce", &[&serve("s1,1000,7\ns1,2000,8\n")], "");
    let line = |ts, vc| format!("WaterSensor {{ id: \"s1\", ts: {ts}, vc: {vc} }}\n");
    assert!(
        [line(2000, 15), line(1000, 7) + &line(2000, 8)].contains(&output),
        "{output}"
    );
}

#[test]
fn socket_aggregate() {
    let output = printed("socket_aggregate", &[&serve("s1,1000,7\ns1,2000,8\n")], "");
    let mut averages = Vec::new();
    for line in output.lines() {
        let [start, end, "s1", average] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let second = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_second();
        assert_eq!((second(start) % 5, second(end) - second(start)), (0, 5));
        averages.push(average);
    }
    assert!(averages == ["7.5"] || averages == ["7", "8"], "{output}");
}
