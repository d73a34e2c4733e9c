//! A score with one level, through everything that takes a score.

use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, judge, to_lines};
use crate::shell::shell;
use crate::support::{Run, assert_contains, jet, jet_with_model};
use crate::training_rows::state;

pub fn question() -> Value {
    json!({"type": "score", "instructions": "How late?", "criteria": ["late"]})
}

#[track_caller]
pub fn assert_is_certain(answer: &Value) {
    let fields = ["score", "legend", "probabilities", "confidence"].map(|name| &answer[name]);
    assert_eq!(json!(fields), json!([0.0, {"0": "late"}, {"0": 1.0}, 1.0]));
}

#[test]
fn the_level_gets_the_whole_weight_under_every_setting() {
    let model = TinyModel::new(Tiny::Llama).chat_template(Some(CHATML_WITH_THINKING)).build();
    let request = json!({"state": "A long state. ".repeat(8), "questions": {"q": question()}});
    let folder = Folder::with(&[("in.jsonl", &request.to_string())]);
    let judged = |flags: &str| {
        let flags = format!("-i in.jsonl {flags}");
        let response = folder.run(jet_with_model("judge", &model), &flags, 0).lines().remove(0);
        assert_is_certain(&response["answers"]["q"]);
        response
    };
    for flags in [
        "--explain",
        "--scoring sum",
        "--scoring constrained --explain",
        "--debias --template long-list",
        "--template classic --execution reference",
        "--windows 32",
        "--thinking required --thinking-tokens 3",
        "--thinking required --thinking-tokens 3 --scoring constrained",
    ] {
        judged(flags);
    }
    assert_eq!(judged("--thinking unsure")["usage"]["output_tokens"], 0);
}

#[test]
fn the_shell_takes_one_level_and_says_how_to_give_more() {
    let folder = Folder::with(&[("rows.txt", "one\ntwo\n")]);
    let asked = folder.run(shell("ask"), "--levels late --text one", 0);
    assert_eq!(asked.stdout, "late\n");
    assert_contains(&asked.stderr, "--levels low,medium,high");
    let kept = folder.run(shell("filter"), "--levels late --keep late rows.txt", 0);
    assert_eq!(kept.stdout, "one\ntwo\n");
    assert_eq!(folder.run(shell("rank"), "--levels late rows.txt", 0).stdout, "one\ntwo\n");
    assert_contains(&folder.run(shell("ask"), "--levels , --text one", 2).stderr, "at least 1");
}

#[test]
fn a_review_doubts_no_row_and_comes_back_as_labels() {
    let rows: String = (0..3).map(|row| state(row) + "\n").collect();
    let questions = json!({"q": question()}).to_string();
    let folder = Folder::with(&[("rows.csv", &format!("text\n{rows}")), ("q.json", &questions)]);
    folder.run(judge(), "-i rows.csv --questions q.json --review -o answers.csv", 0);
    let table = folder.read("answers.csv");
    let mut rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let columns = ["q_answer", "q_weight", "q_level", "check"]
        .map(|name| header.iter().position(|it| *it == name).unwrap());
    let cells: Vec<_> = rows.map(|row| columns.map(|column| row[column])).collect();
    assert_eq!(cells, [["0.0000", "1.0000", "late", ""]; 3]);

    let eval = jet_with_model("eval", &tiny_model(Tiny::Llama));
    let run = folder.run(eval, "-i answers.csv --questions q.json --corrected --json", 0);
    assert_eq!(run.lines()[0]["questions"]["q"]["accuracy"]["value"], 1.0);
}

/// Rows with this question, alone or beside a wider scale, of which the first ones have labels.
fn folder_of_rows(labelled: usize, has_company: bool) -> Folder {
    let wide = json!({"type": "score", "instructions": "How angry?", "criteria": ["a", "b", "c"]});
    let row = |row: usize| {
        let (mut questions, mut expected) = (json!({"q": question()}), json!({"q": 0}));
        if has_company {
            (questions["wide"], expected["wide"]) = (wide.clone(), json!(row % 3));
        }
        let expected = (row < labelled).then_some(expected);
        json!({"request_id": row, "state": state(row), "questions": questions, "expected": expected})
    };
    Folder::with(&[("rows.jsonl", &to_lines((0..36).map(row)))])
}

#[track_caller]
fn assert_finite(text: &str) {
    let mut words = text.split(|c: char| !c.is_alphabetic());
    assert!(!words.any(|word| ["NaN", "inf"].contains(&word)), "{text}");
}

#[track_caller]
fn on_rows(folder: &Folder, subcommand: &str, flags: &str) -> Run {
    let command = jet_with_model(subcommand, &tiny_model(Tiny::Llama));
    let run = folder.run(command, &format!("-i rows.jsonl {flags}"), 0);
    assert_finite(&format!("{} {}", run.stdout, run.stderr));
    run
}

#[test]
fn it_is_measured_as_always_right() {
    let folder = folder_of_rows(36, false);
    on_rows(&folder, "judge", "-o saved.jsonl");
    on_rows(&folder, "eval", "--against saved.jsonl --report report.html");
    assert_finite(&folder.read("report.html"));
    let figures = &on_rows(&folder, "eval", "--json").lines()[0]["questions"]["q"];
    assert_eq!(figures["accuracy"]["value"], 1.0);
    for loss in ["log_loss", "brier", "calibration_error", "mean_absolute_error"] {
        assert_eq!(figures[loss], 0.0, "{loss}");
    }
    let reissued = folder.run(jet(), "judge -i rows.jsonl --answers saved.jsonl", 0);
    assert_is_certain(&reissued.lines()[0]["answers"]["q"]);
}

#[test]
fn a_fitted_or_learned_profile_leaves_it_the_whole_weight() {
    for (subcommand, labelled, has_company) in [
        ("calibrate", 0, false),
        ("calibrate", 36, false),
        ("calibrate", 36, true),
        ("learn", 30, false),
        ("learn", 30, true),
    ] {
        let folder = folder_of_rows(labelled, has_company);
        let label_free = if labelled == 0 { "--label-free" } else { "" };
        on_rows(&folder, subcommand, &format!("-o profile.json {label_free}"));
        let lines = on_rows(&folder, "judge", "--profile profile.json --limit 1").lines();
        assert_is_certain(&lines[0]["answers"]["q"]);
    }
}
