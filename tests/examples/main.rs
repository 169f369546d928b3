//! Runs each example as its reader would, and compares what it prints with the file beside this one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

const SENSORS: &str = include_str!("../../examples/data/sensors.txt");

fn start(example: &str, args: &[&str]) -> Child {
    Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--example", example, "--"])
        .args(args)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn run(example: &str, args: &[&str], stdin: &str) -> Output {
    let mut child = start(example, args);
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

#[cfg(unix)]
#[test]
fn water_sensors_fires_its_open_window_on_ctrl_c() {
    let mut child = start("water_sensors", &["-"]);
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"s1,1000,7\ns1,6000,3\n").unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().ends_with(" 7"));
    let interrupt = Command::new("kill")
        .args(["-INT", &child.id().to_string()])
        .status();
    assert!(interrupt.unwrap().success());
    assert!(lines.next().unwrap().unwrap().ends_with(" 3"));
    assert!(child.wait().unwrap().success());
}

#[test]
fn water_sensors_names_a_bad_line() {
    let output = run("water_sensors", &["-"], "s1,1000,7\n\ns1,2000\n");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("stdin, line 3: expected id,ts,vc"));
}

#[test]
fn nexmark_agrees_with_its_naive_queries() {
    // Twelve seconds of events, so that windows close on the way.
    let table = printed("nexmark", &["120000"], "");
    assert_eq!(
        table
            .lines()
            .filter(|line| line.starts_with("| q") && !line.contains("| 0 |"))
            .count(),
        1 + 9,
        "{table}"
    );
}

/// The lines that `example` prints for two readings of one sensor, while its socket stays open and
/// silent. The real clock decides, so a window may end between the two: `is_last` knows the second's line.
fn while_connected(example: &str, is_last: impl Fn(&str) -> bool) -> Vec<String> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut child = start(example, &[&listener.local_addr().unwrap().to_string()]);
    let (hang_up, patience) = mpsc::channel::<()>();
    let server = thread::spawn(move || {
        let mut socket = listener.accept().unwrap().0;
        socket.write_all(b"s1,1000,7\ns1,2000,8\n").unwrap();
        patience.recv_timeout(Duration::from_secs(60))
    });
    let mut lines = Vec::new();
    for line in BufReader::new(child.stdout.as_mut().unwrap()).lines() {
        lines.push(line.unwrap());
        if is_last(&lines[lines.len() - 1]) {
            hang_up
                .send(())
                .expect("nothing was printed until the socket closed");
        }
    }
    assert!(child.wait().unwrap().success());
    server.join().unwrap().unwrap();
    lines
}

#[test]
fn socket_reduce() {
    let lines = while_connected("socket_reduce", |line| line.contains("ts: 2000"));
    let line = |ts, vc| format!("WaterSensor {{ id: \"s1\", ts: {ts}, vc: {vc} }}");
    assert!(
        lines == [line(2000, 15)] || lines == [line(1000, 7), line(2000, 8)],
        "{lines:?}"
    );
}

#[test]
fn socket_aggregate() {
    let lines = while_connected("socket_aggregate", |line| !line.ends_with(" 7"));
    let mut averages = Vec::new();
    for line in &lines {
        let [start, end, "s1", average] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let time = |time: &str| time.parse::<jiff::Timestamp>().unwrap();
        let (start, end) = (time(start).as_second(), time(end));
        assert_eq!((start % 5, end.as_second() - start), (0, 5));
        assert!(
            end <= jiff::Timestamp::now(),
            "printed before its window ended"
        );
        averages.push(average);
    }
    assert!(averages == ["7.5"] || averages == ["7", "8"], "{lines:?}");
}
