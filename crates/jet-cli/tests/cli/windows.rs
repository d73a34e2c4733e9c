//! `--windows`.

use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, to_lines};
use crate::shell::shell;
use crate::support::{Run, assert_contains, jet};
use crate::training_rows;

fn questions() -> Value {
    let mut questions = training_rows::questions();
    questions["tags"] = json!({"type": "tags", "criteria": {"a": null, "b": null}});
    questions
}

fn document() -> String {
    (0..60).map(|row| format!("{} né 語\n", training_rows::state(row * row / 40))).collect()
}

fn answered(states: &[Value], flags: &[&str]) -> Vec<Value> {
    let requests = states.iter().map(|state| json!({"state": state, "questions": questions()}));
    Run::expect(judge().args(flags).write_stdin(to_lines(requests)), 0).lines()
}

fn window(text: &str, span: &Value) -> Value {
    let [start, end]: [usize; 2] = serde_json::from_value(span.clone()).unwrap();
    text.chars().take(end).skip(start).collect::<String>().into()
}

#[test]
fn an_answer_is_that_of_its_span_alone_and_a_short_state_has_none() {
    let (text, flags) = (document(), ["--windows", "64", "--context-size", "512", "--debias"]);
    let lines = answered(&[json!("short"), json!(text), json!("last")], &flags);
    assert_close(&lines[0], &answered(&[json!("short")], &["--debias"])[0]);
    for (id, answer) in lines[1]["answers"].as_object().unwrap() {
        let alone = |span| answered(&[window(&text, span)], &["--debias"])[0]["answers"][id].take();
        match answer["x_spans"].as_object() {
            Some(spans) => spans.iter().for_each(|(tag, span)| {
                assert_close(&answer["probabilities"][tag], &alone(span)["probabilities"][tag]);
            }),
            None => {
                let mut expected = alone(&answer["x_span"]);
                expected["x_span"] = answer["x_span"].clone();
                assert_close(answer, &expected);
            }
        }
    }
}

#[test]
fn json_is_cut_in_its_longest_string_if_the_rest_is_short_and_otherwise_as_text() {
    let (text, flags) = (document(), ["--windows", "64", "--context-size", "512"]);
    let mail = |body: Value| json!({"to": "Al", "a/b": [{"body": body}]});
    let list: Value = text.lines().collect();
    let lines = answered(&[mail(json!(text)), list.clone()], &flags);
    assert_eq!(
        [&lines[0]["x_span_field"], &lines[1]["x_span_field"]],
        [&json!("/a~1b/0/body"), &Value::Null]
    );
    let late = |line: &Value| line["answers"]["late"].clone();
    let parts = [
        mail(window(&text, &late(&lines[0])["x_span"])),
        window(&list.to_string(), &late(&lines[1])["x_span"]),
    ];
    for (whole, part) in lines.iter().zip(answered(&parts, &[])) {
        assert_close(&late(whole)["noul"], &late(&part)["noul"]);
    }
}

#[test]
fn a_learned_sign_is_found_wherever_it_stands() {
    let (folder, _) = training_rows::learned(&jet_testkit::tiny_model(jet_testkit::Tiny::Llama));
    let filler: Vec<_> = (0..40).map(|row| training_rows::state(3 * row)).collect();
    let sign = "zzz zzzz zzz zzzz zzz zzzz";
    for place in [0, 13, 27, 40] {
        let text = [&filler[..place], &[sign.to_owned()], &filler[place..]].concat().join(" ");
        folder.write("long.txt", &text);
        let run =
            folder.run(shell("ask"), "long.txt --windows 16 --profile profile.json --json", 0);
        let found = window(&text, &run.lines()[0]["answers"]["answer"]["x_span"]);
        assert_contains(found.as_str().unwrap(), "zzz zzz");
    }
    folder.write("long.txt", filler.join(" "));
    folder.run(shell("ask"), "long.txt --windows 16 --profile profile.json", 1);
}

#[test]
fn a_file_may_pass_the_limit_on_a_requests_text() {
    let folder = Folder::with(&[("docs/huge.txt", &"a b c d ".repeat(600_000))]);
    assert_contains(&folder.run(shell("filter"), "docs", 2).stderr, "4 MiB");
    // The windows are alike, so all but a few are remembered.
    let run = folder.run(shell("ask"), "docs/huge.txt --windows 400 --json --threshold 0", 0);
    assert!(run.lines()[0]["usage"]["input_tokens"].as_u64().unwrap() > 2_400_000);
}

#[test]
fn spans_reach_tables_and_a_resumed_run_keeps_its_windows() {
    let folder = Folder::with(&[
        ("q.json", &questions().to_string()),
        ("docs/a.txt", &document()),
        ("docs/b.txt", "b"),
    ]);
    let run = |flags: &str, status| {
        folder.run(judge(), &format!("-i docs --questions q.json {flags}"), status)
    };
    run("--windows 64 -o saved.jsonl", 0);
    let table = run("--windows 64 --output-format csv", 0).stdout;
    assert_contains(&table, "late_confidence,late_span,");
    assert_eq!(table.lines().map(|row| row.matches("..").count()).collect::<Vec<_>>(), [0, 4, 0]);
    let flags = "judge -i docs --questions q.json --answers saved.jsonl --output-format csv";
    assert_eq!(folder.run(jet(), flags, 0).stdout, table);
    assert_contains(&run("--windows 128 -o saved.jsonl --resume", 2).stderr, "windows (it was 64)");
    assert_contains(
        &folder.run(jet(), "learn -i docs --questions q.json --windows 64", 2).stderr,
        "leave out --windows",
    );
}
