//! Standard input that stays open, standard output that closes, and memory.

use std::process::Stdio;

use crate::fixtures::{Folder, Session, assert_quiet, judge_process, numbered_requests, request};
use crate::support::{JET, Run};

#[test]
fn each_line_is_answered_while_the_input_stays_open() {
    for flags in [&[][..], &["--no-preparation-pipeline"]] {
        let mut jet = Session::start(judge_process().args(flags));
        assert_eq!(jet.ask(r#"{"request_id":0,"state":"#)["error"]["code"], "invalid_json");
        assert_eq!(jet.ask(request(1, "a"))["request_id"], 1);
        assert_eq!(jet.ask("{\"state\": [")["error"]["code"], "invalid_json");
        assert!(jet.ask(format!("{:#}", request(2, "b")))["answers"].is_object());
        // Half of the next line must not hold back the whole one before it.
        jet.send(&format!("{}\n{{\"request_id\"", request(3, "c")));
        assert_eq!(jet.answer()["request_id"], 3);
        assert_eq!(jet.ask(":4}")["request_id"], 4);
        assert_eq!(jet.finish(), Some(1));
    }
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let folder = Folder::with(&[("in", &numbered_requests(3))]);
    let other = |arguments: &[&str]| {
        let mut command = std::process::Command::new(JET);
        command.args(arguments);
        command
    };
    let others = [&["validate", "--show-rows"][..], &["completions", "bash"], &["inspect"]];
    for mut command in others.map(other).into_iter().chain([judge_process()]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let input = std::fs::File::open(folder.path("in")).unwrap();
        let run =
            Run::from(command.stdin(input).stdout(writer).stderr(Stdio::piped()).output().unwrap());
        assert_eq!(run.status, Some(0), "{command:?}");
        assert_quiet(&run);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_grows_neither_with_the_input_nor_with_a_line_past_the_limit() {
    fn peak_mebibytes(jet: &Session) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", jet.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }
    let mut jet = Session::start(&mut judge_process());
    let heavy = format!("{}\n", request("i".repeat(512 << 10), "a"));
    let mut peak_after = |lines| {
        (0..lines).for_each(|_| jet.send(&heavy));
        (0..lines).for_each(|_| assert!(jet.answer()["answers"].is_object()));
        peak_mebibytes(&jet)
    };
    let (early, late) = (peak_after(20), peak_after(150));
    assert!(late < early + 25, "75 MiB of input took memory from {early} to {late} MiB");

    let mebibyte = "x".repeat(1 << 20);
    jet.send("{\"state\":\"");
    (0..128).for_each(|_| jet.send(&mebibyte));
    assert_eq!(jet.ask("\"}")["error"]["code"], "limit_exceeded");
    let last = peak_mebibytes(&jet);
    assert!(last < late + 70, "a line of 128 MiB took memory from {late} to {last} MiB");
}
