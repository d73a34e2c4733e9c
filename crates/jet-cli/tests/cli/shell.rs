//! `jet ask`, `jet filter` and `jet rank`, held to what `jet judge` says of the same rows.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, noul, to_lines};
use crate::support::{JET, Run, assert_contains, jet, jet_with_model};

pub const QUESTION: &str = "Is it late?";
const STATES: [&str; 6] = ["zzz zzzz", "Parcel 7 left", "$$ $$$", "brrr, brr", "OK", "äöü ß"];

/// A shell command on a tiny model, which asks [`QUESTION`].
pub fn shell(subcommand: &str) -> assert_cmd::Command {
    let mut command = jet_with_model(subcommand, &tiny_model(Tiny::Llama));
    command.arg(QUESTION);
    command
}

fn process(subcommand: &str) -> Command {
    let mut command = Command::new(JET);
    command.args(shell(subcommand).get_args()).stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(Stdio::piped());
    command
}

fn judged(question: &Value) -> Vec<Value> {
    let requests = STATES.map(|state| json!({"state": state, "questions": {"q": question}}));
    let run = Run::expect(judge().write_stdin(to_lines(requests)), 0);
    run.lines().iter().map(|line| line["answers"]["q"].clone()).collect()
}

/// The states by a falling figure, and a value of it that parts them in the widest gap.
fn ranked(question: &Value, pointer: &str) -> (Vec<&'static str>, usize, f64) {
    let figure = |answer: Value| answer.pointer(pointer).unwrap().as_f64().unwrap();
    let mut rows: Vec<_> = judged(question).into_iter().map(figure).zip(STATES).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let gap = |above: &usize| rows[above - 1].0 - rows[*above].0;
    let above = (1..rows.len()).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap();
    (rows.iter().map(|row| row.1).collect(), above, rows[above].0 + gap(&above) / 2.0)
}

fn with_lines() -> Folder {
    Folder::with(&[("in.txt", &STATES.map(|state| format!("{state}\n")).concat())])
}

fn printed(run: &Run) -> Vec<&str> {
    assert_eq!(run.stderr, "");
    run.stdout.lines().collect()
}

fn asking(kind: &str, criteria: Value) -> Value {
    json!({"type": kind, "instructions": QUESTION, "criteria": criteria})
}

#[test]
fn ask_gives_one_answer_however_the_state_comes() {
    let (folder, weight) = (Folder::with(&[]), judged(&noul())[3]["noul"].clone());
    folder.write("windows.txt", format!("\u{feff}{}\r\n", STATES[3]));
    let utf16 = format!("\u{feff}{}", STATES[3]);
    folder.write("utf16", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.write("row.csv", format!("id,text\n1,\"{}\"\n", STATES[3]));
    for flags in ["windows.txt", "-i utf16", "", "-", "row.csv --state-columns text", "--text"] {
        let mut ask = shell("ask");
        ask.args(["--json", "--threshold", "0"]).write_stdin(format!("{}\n", STATES[3]));
        let flags = if flags == "--text" {
            ask.args([flags, STATES[3]]);
            ""
        } else {
            flags
        };
        assert_close(&folder.run(ask, flags, 0).lines()[0]["answers"]["answer"]["noul"], &weight);
    }
}

#[test]
fn no_column_is_hidden_as_a_label_by_its_name() {
    let folder = Folder::with(&[("qa.csv", "answer,expected,Is it late?\nAAA,BBB,CCC\n")]);
    let run =
        folder.run(shell("ask"), "qa.csv --input-format csv --json --explain --threshold 0", 0);
    let prompt = run.lines()[0]["answers"]["answer"]["x_explain"]["prompt"].to_string();
    ["AAA", "BBB", "CCC"].into_iter().for_each(|cell| assert_contains(&prompt, cell));
}

#[test]
fn ask_prints_each_kind_of_answer_and_exits_by_it() {
    let folder = Folder::with(&[]);
    let ask = |flags: &str, status| {
        let run = folder.run(shell("ask"), &format!("--text OK {flags}"), status);
        printed(&run).join(" ")
    };
    assert_eq!([ask("--threshold 0", 0), ask("--threshold 1", 1)], ["yes", "no"]);
    let choice = &judged(&asking("choice", json!({"a": null, "b": "Bee=B"})))[4];
    assert_eq!(ask("--options a --option b=Bee=B", 0), choice["choice"]);
    let levels = &judged(&asking("score", json!(["-1", "1"])))[4]["probabilities"];
    assert_eq!(
        ask("--levels -1,1", 0),
        if levels["0"].as_f64() > levels["1"].as_f64() { "-1" } else { "1" }
    );
    assert_eq!(
        [ask("--tags a,b --threshold 0", 0), ask("--tags a,b --threshold 1", 1)],
        ["a b", ""]
    );
    for text in ["--help", "-h", "--", "--version"] {
        let run = folder.run(shell("ask"), &format!("--threshold 1 --text {text}"), 1);
        assert_eq!(printed(&run), ["no"]);
    }
}

#[test]
fn no_failure_of_ask_looks_like_an_answer() {
    let folder =
        Folder::with(&[("long.txt", &"long ".repeat(300)), ("blank.txt", " \n"), ("d/a.txt", "a")]);
    folder.write("binary", b"\x7fELF\x02\x01\0\0");
    folder.write("huge.txt", "a ".repeat(3 << 20));
    for (flags, cause) in [
        ("", "no text to judge"),
        ("blank.txt", "no text to judge"),
        ("--text=", "--text is empty"),
        ("--text", "a value is required"),
        ("missing.txt", "put --text before it"),
        ("d", "jet filter \"Is it late?\" d"),
        ("binary", "neither text nor"),
        ("huge.txt", "--windows"),
        ("long.txt --context-size 64", "--windows"),
        ("long.txt --windows 200 --context-size 64", "lower --windows"),
        ("--text a --windows 2", "--windows is 2"),
        ("--text a --profile long.txt", "not a calibration profile"),
        ("--text a --threshold 80", "from 0 to 1"),
        ("--text a --options a,b --threshold 0.5", "--threshold is for yes or no"),
        ("--text a --options a;b", "--options billing,tech,sales"),
        ("--text a --options a,a", "given twice"),
        ("--options a b", "at least 2"),
        ("--text a --optoins a,b", "jet ask \"Which team should handle this?\" --options"),
    ] {
        let run = folder.run(shell("ask"), flags, 2);
        assert_contains(&run.stderr, cause);
        assert_eq!(run.stdout, "", "{flags}");
    }
    for words in ["ask Late? -hello.txt", "ask Late? --text df -h", "ask Late? --text ls --help"] {
        folder.run(jet(), words, 2);
    }
    assert_contains(
        &folder.run(jet(), "ask Late? --text a --model missing.gguf", 2).stderr,
        "missing.gguf",
    );
}

#[test]
fn a_no_stays_a_no_when_nobody_reads_it() {
    let mut child = process("ask").args(["--threshold", "1"]).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_mistyped_command_shows_the_right_form() {
    let folder = with_lines();
    for (words, form) in [
        ("Spam?", "jet ask \"Is this spam?\" --text"),
        ("fitler Spam?", "'filter'"),
        ("ask", "jet ask \"Could this delete data?\" --text"),
        ("ask Is this spam?", "jet ask \"Could this delete data?\" --text"),
        ("filter Is this spam in.txt", "a question goes in quotes"),
        ("filter in.txt Spam?", "jet filter \"Is this spam?\" in.txt"),
        ("filter Which? --options a,b in.txt", "--keep a"),
        ("filter Which? --options a,b --keep c in.txt", "which are a, b"),
        ("rank Which? --options a,b in.txt", "--by a"),
        ("rank --questions q.json", "jet rank \"Is this a complaint?\""),
        ("judge in.txt", "--question TEXT"),
        ("judge --questions Spam? -i in.txt", "--question \"Spam?\""),
    ] {
        assert_contains(&folder.run(jet(), words, 2).stderr, form);
    }
}

#[test]
fn filter_keeps_the_rows_that_get_a_yes_in_their_order() {
    let (folder, (order, above, line)) = (with_lines(), ranked(&noul(), "/noul"));
    let (yes, no): (Vec<_>, Vec<_>) =
        STATES.into_iter().partition(|it| order[..above].contains(it));
    let filter =
        |flags: &str, status| folder.run(shell("filter"), &format!("{flags} in.txt"), status);
    assert_eq!(printed(&filter(&format!("--threshold {line}"), 0)), yes);
    assert_eq!(printed(&filter(&format!("--threshold {line} --invert"), 0)), no);
    assert_eq!(
        filter(&format!("--threshold {line} --count in.txt"), 0).stdout,
        format!("{}\n", 2 * above)
    );
    assert_eq!(
        [filter("--threshold 1", 1).stdout, filter("--threshold 1 -c", 1).stdout],
        ["", "0\n"]
    );
    assert_eq!(
        printed(&filter("--threshold 0 --limit 8 in.txt", 0)),
        [&STATES[..], &STATES[..2]].concat()
    );

    let choices = judged(&asking("choice", json!({"a": null, "b": null, "c": null})));
    let key = choices[0]["choice"].as_str().unwrap();
    let kept =
        STATES.into_iter().zip(&choices).filter(|(_, it)| it["choice"] == key).map(|it| it.0);
    assert_eq!(
        printed(&filter(&format!("--options a,b,c --keep {key}"), 0)),
        kept.collect::<Vec<_>>()
    );
    assert_eq!(printed(&filter("--options a,b,c --keep a,b,c --invert", 1)), [""; 0]);
    let (_, above, line) = ranked(&asking("tags", json!({"b": null})), "/probabilities/b");
    assert_eq!(
        printed(&filter(&format!("--tags a,b --keep b --threshold {line}"), 0)).len(),
        above
    );
}

#[test]
fn rows_come_out_as_they_went_in_and_a_header_comes_once() {
    let header = "\u{feff}id; \"text\"\r\n";
    let rows = "1; \"two\nlines, \"\"quoted\"\"\"\r\n2;=1+1  \r\n";
    let lines = "{\"text\":  1.50, \"é\": \"\\u00e9\"}\n";
    let folder = Folder::with(&[
        ("a.csv", &format!("{header}{rows}")),
        ("a.jsonl", lines),
        ("log", "  x \r\n\ny"),
    ]);
    let all =
        |paths: &str| folder.run(shell("filter"), &format!("--threshold 0 {paths}"), 0).stdout;
    assert_eq!(all("a.csv a.csv"), format!("{header}{rows}{rows}"));
    assert_eq!(all("a.jsonl log"), format!("{lines}  x \r\ny\n"));
    assert_eq!(folder.run(shell("filter"), "--threshold 1 a.csv", 1).stdout, header);
}

#[test]
fn a_row_or_a_file_that_fails_is_named_and_the_rest_go_on() {
    let folder =
        Folder::with(&[("a.txt", &format!("one\n{}\n", "long ".repeat(300))), ("b.txt", "two\n")]);
    folder.write("c.gz", b"\x1F\x8B\x08");
    for (command, flags) in
        [("filter", "--threshold 0"), ("filter", "--threshold 1 --invert"), ("rank", "")]
    {
        let run =
            folder.run(shell(command), &format!("{flags} --context-size 512 a.txt c.gz b.txt"), 2);
        let mut rows: Vec<_> = run.stdout.lines().collect();
        rows.sort_unstable();
        assert_eq!(rows, ["one", "two"]);
        assert_contains(&run.stderr, "error: a.txt: line 2: ");
        assert_contains(&run.stderr, "c.gz: it is a damaged or cut-off gzip file");
    }
}

#[test]
fn filter_answers_while_its_input_is_open_and_ends_quietly_at_a_closed_pipe() {
    let mut child = process("filter").args(["--threshold", "0"]).spawn().unwrap();
    let (mut input, mut line) = (child.stdin.take().unwrap(), String::new());
    input.write_all(b"first\n").unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "first\n");
    while input.write_all(b"more\n").is_ok() {}
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!((run.status, run.stderr.as_str()), (Some(0), ""));
}

#[test]
fn rank_orders_rows_by_weight_or_score() {
    let folder = with_lines();
    for (flags, question, pointer) in [
        ("", noul(), "/noul"),
        ("--levels a,bb,c", asking("score", json!(["a", "bb", "c"])), "/score"),
        (
            "--options a,b --by b",
            asking("choice", json!({"a": null, "b": null})),
            "/probabilities/b",
        ),
    ] {
        let (order, ..) = ranked(&question, pointer);
        assert_eq!(printed(&folder.run(shell("rank"), &format!("{flags} in.txt"), 0)), order);
        assert_eq!(
            printed(&folder.run(shell("rank"), &format!("{flags} in.txt --top 1"), 0)),
            order[..1]
        );
    }
    let run = folder.run(shell("rank"), "in.txt --limit 1 --show-weights", 0);
    let (weight, row) = run.stdout.split_once('\t').unwrap();
    assert_close(&weight.parse().unwrap(), &judged(&noul())[0]["noul"]);
    assert_eq!(row.trim_end(), STATES[0]);

    folder.write("a.csv", "id;text\n1;same\n2;same\n3;same\n");
    folder.write("b.csv", "key;text\n1;same\n");
    let run = folder.run(shell("rank"), "a.csv --state-columns text --show-weights", 0);
    let cells: Vec<_> = run.stdout.lines().map(|line| line.split(';').nth(1).unwrap()).collect();
    assert_eq!((&run.stdout[..7], cells), ("weight;", vec!["id", "1", "2", "3"]));
    assert_contains(&folder.run(shell("rank"), "a.csv b.csv", 2).stderr, "different headers");
    assert_eq!(folder.run(shell("rank"), "", 0).stdout, "");
}

#[test]
fn a_profile_of_the_same_question_applies() {
    let (folder, _) = crate::training_rows::learned(&tiny_model(Tiny::Llama));
    folder.write(
        "new.txt",
        (60..66).map(|row| crate::training_rows::state(row) + "\n").collect::<String>(),
    );
    let run = folder.run(shell("filter"), "new.txt --profile profile.json", 0);
    assert_eq!(printed(&run), [61, 64].map(crate::training_rows::state));
}

#[test]
fn a_question_that_wants_no_yes_or_no_is_refused_before_any_model() {
    for command in ["ask", "filter", "rank"] {
        let mut open = jet_with_model(command, "no-model.gguf".as_ref());
        let run = Run::expect(open.arg("What is the order number?").write_stdin("Order 7"), 2);
        assert_contains(&run.stderr, "--options A,B,C");
    }
    for words in [
        &["When it rains, does the roof leak?", "--threshold", "0"][..],
        &["How late?", "--levels", "a,b"],
    ] {
        Run::expect(
            jet_with_model("ask", &tiny_model(Tiny::Llama)).args(words).write_stdin("Wet"),
            0,
        );
    }
}
