//! `jet eval` and `jet calibrate` on tiny models.

use std::fs;

use assert_cmd::Command;
use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};

const ROWS: usize = 24;

fn questions() -> Value {
    json!({
        "spam": {"type": "noul", "instructions": "Spam?"},
        "team": {"type": "choice", "instructions": "Who?", "criteria": {"ops": null, "hr": null}},
        "size": {"type": "score", "instructions": "Size?", "criteria": ["low", "mid", "high"]},
    })
}

fn requests() -> Vec<Value> {
    let request = |row: usize| {
        let team = if row % 8 == 1 { "ops" } else { "hr" };
        let expected = json!({"spam": row % 8 == 2, "team": team, "size": row % 3});
        json!({"state": format!("note{row}z"), "questions": questions(), "expected": expected})
    };
    (0..ROWS).map(request).collect()
}

/// A folder that commands run in. It starts with `rows.jsonl`.
struct Desk(TempDir);

impl Desk {
    fn with(rows: &[Value]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write_lines("rows.jsonl", rows);
        desk
    }

    /// With the explained answers to the usual rows in `answers.jsonl`.
    fn judged() -> Self {
        let desk = Self::with(&requests());
        desk.live("judge -i rows.jsonl --explain -o answers.jsonl", 0);
        desk
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn write_lines(&self, name: &str, lines: &[Value]) {
        self.write(name, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, mut command: Command, words: &str, status: i32) -> Run {
        Run::expect(command.current_dir(&self.0).args(words.split(' ')), status)
    }

    fn on_model(&self, model: Tiny, words: &str, status: i32) -> Run {
        let (subcommand, words) = words.split_once(' ').unwrap();
        self.run(jet_with_model(subcommand, &tiny_model(model)), words, status)
    }

    fn live(&self, words: &str, status: i32) -> Run {
        self.on_model(Tiny::Llama, words, status)
    }

    fn saved(&self, words: &str, status: i32) -> Run {
        self.run(jet(), &format!("{words} -i rows.jsonl --answers answers.jsonl"), status)
    }
}

fn log_losses(run: &Run) -> [f64; 3] {
    let evaluation = &run.lines()[0];
    ["spam", "team", "size"].map(|id| evaluation["questions"][id]["log_loss"].as_f64().unwrap())
}

#[track_caller]
fn assert_close(left: [f64; 3], right: [f64; 3]) {
    assert!(left.iter().zip(right).all(|(a, b)| (a - b).abs() < 1e-6), "{left:?} and {right:?}");
}

#[test]
fn eval_counts_what_judge_answered_whether_live_or_saved() {
    let desk = Desk::judged();
    let live = desk.live("eval -i rows.jsonl --json", 0);
    assert_close(log_losses(&live), log_losses(&desk.saved("eval --json", 0)));
    let right = (json_lines(&desk.read("answers.jsonl")).iter().zip(requests()))
        .filter(|(answer, row)| answer["answers"]["team"]["choice"] == row["expected"]["team"])
        .count();
    assert_eq!(live.lines()[0]["types"]["choice"]["accuracy"]["value"], right as f64 / ROWS as f64);

    let tables = desk.saved("eval --report report.html --error-rate 0.2", 0).stdout;
    assert_contains(&tables, "72 labelled answers");
    assert_contains(&tables, "Automatic at 20% error");
    let page = desk.read("report.html");
    assert_eq!(page.matches("<svg").count(), 9);
    assert_contains(&page, "Most confident mistakes");
}

#[test]
fn eval_fails_where_any_question_is_below_the_least_accuracy() {
    let desk = Desk::judged();
    let figures = desk.saved("eval --json", 0);
    let accuracy = |id| figures.lines()[0]["questions"][id]["accuracy"]["value"].as_f64().unwrap();
    let ids = ["spam", "team", "size"];
    for least in ids.map(accuracy).into_iter().flat_map(|it| [it, it + 1e-9]) {
        let too_low = ids.map(|id| accuracy(id) < least);
        let status = too_low.contains(&true).into();
        let run = desk.saved(&format!("eval --json --min-accuracy {least}"), status);
        assert_eq!(ids.map(|id| run.stderr.contains(&format!("{id:?} has an accuracy"))), too_low);
        assert_eq!(run.stdout, figures.stdout);
    }
    desk.saved("eval --min-accuracy 90", 2);

    // As in `jet eval … | head`, which must not pass a job that has failed.
    let mut piped = std::process::Command::new(crate::support::JET);
    piped.args("eval rows.jsonl --answers answers.jsonl --min-accuracy 1".split(' '));
    let closed = std::io::pipe().unwrap().1;
    let piped = piped.current_dir(&desk.0).stdout(closed).output().unwrap();
    assert_eq!(piped.status.code(), Some(2));
}

#[test]
fn a_profile_helps_and_acts_alike_in_the_engine_and_on_saved_scores() {
    let desk = Desk::judged();
    let before = log_losses(&desk.saved("eval --json", 0));
    let summary = desk.saved("calibrate -o profile.json", 0).stderr;
    assert_contains(&summary, "temperature, offsets");
    assert_eq!(desk.live("calibrate -i rows.jsonl", 0).stdout, desk.read("profile.json"));

    let after = log_losses(&desk.saved("eval --json --calibration profile.json", 0));
    assert!(after.iter().sum::<f64>() < before.iter().sum::<f64>() - 0.1, "{before:?} {after:?}");
    let live = desk.live("eval -i rows.jsonl --json --calibration profile.json", 0);
    assert_close(after, log_losses(&live));

    // Explained scores are from before the profile, so it is not applied twice.
    desk.live("judge -i rows.jsonl --explain --calibration profile.json -o answers.jsonl", 0);
    assert_close(after, log_losses(&desk.saved("eval --json --calibration profile.json", 0)));
}

#[test]
fn a_label_free_profile_ignores_labels_and_needs_its_flag() {
    let desk = Desk::judged();
    let ignoring = desk.saved("calibrate --label-free", 0);
    assert_contains(&ignoring.stderr, "equally common");
    let mut rows = requests();
    rows.iter_mut().for_each(|row| row["expected"] = Value::Null);
    desk.write_lines("rows.jsonl", &rows);
    assert_eq!(desk.saved("calibrate --label-free", 0).stdout, ignoring.stdout);
    assert_contains(&desk.saved("calibrate", 2).stderr, "--label-free");
    let unlabelled = desk.run(jet(), "eval -i rows.jsonl --model-path missing.gguf", 2);
    assert_contains(&unlabelled.stderr, "no usable labelled row");
}

#[test]
fn a_profile_brings_its_template_and_rule_and_refuses_another_model() {
    let desk = Desk::with(&requests());
    desk.live("calibrate -i rows.jsonl --template unlisted --scoring sum -o profile.json", 0);
    let explained = |flags: &str| {
        let run = desk.live(&format!("judge -i rows.jsonl --explain {flags}"), 0);
        run.lines()[0]["answers"]["team"]["x_explain"].take()
    };
    let named = explained("--template unlisted --scoring sum");
    assert_eq!(explained("--calibration profile.json"), named);

    let refused = desk.on_model(Tiny::Qwen3, "judge -i rows.jsonl --calibration profile.json", 2);
    assert_contains(&refused.stderr, "different model");
    desk.on_model(Tiny::Qwen3, "judge -i rows.jsonl --explain -o answers.jsonl", 0);
    assert_contains(&desk.saved("eval --calibration profile.json", 2).stderr, "different model");
}

#[test]
fn the_templates_in_a_version_1_profile_still_render() {
    let desk = Desk::judged();
    let run = &json_lines(&desk.read("answers.jsonl"))[0]["x_explain"];
    let frozen = include_str!("../../../../tests/frozen/profile-v1.json");
    desk.write("v1.json", frozen.replace(&"0".repeat(64), run["model_sha256"].as_str().unwrap()));
    let answers = &desk.live("judge -i rows.jsonl --explain --calibration v1.json", 0).lines()[0];
    let prompt = answers["answers"]["size"]["x_explain"]["prompt"].as_str().unwrap();
    assert_contains(prompt, "Text: note0z\n\nQuestion: Size?\nOptions: \"low\", \"mid\", \"high\"");
}

#[test]
fn a_table_measures_as_its_requests_do() {
    let desk = Desk::judged();
    let line = |row: &Value| {
        let labels = &row["expected"];
        let spam = if labels["spam"] == true { "Yes" } else { "no" };
        format!("{};{spam};{};{}\n", row["state"], labels["team"], labels["size"])
    };
    let rows: String = requests().iter().map(line).collect();
    desk.write("rows.csv", format!("text;junk;team;size\n{rows}"));
    desk.write("q.json", questions().to_string());
    let table = desk.live("eval --json -i rows.csv --questions q.json --label-column spam=junk", 0);
    assert_close(log_losses(&table), log_losses(&desk.saved("eval --json", 0)));
}

#[cfg(feature = "vision")]
#[test]
fn images_reach_the_model_only_with_multimodal() {
    let mut row = requests().remove(0);
    row["images"] =
        json!([{"source": {"type": "path", "media_type": "image/png", "path": "a.png"}}]);
    let desk = Desk::with(&[row]);
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let eval = |shade: u8, flags: &str, status| {
        let picture = image::RgbImage::from_pixel(8, 8, image::Rgb([shade; 3]));
        picture.save(desk.0.path().join("a.png")).unwrap();
        let mut command = jet_with_model("eval", &model);
        command.arg("--mmproj-path").arg(&projector);
        desk.run(command, &format!("-i rows.jsonl --json{flags}"), status)
    };
    let [dark, light] = [0, 255].map(|shade| log_losses(&eval(shade, " --multimodal", 0)));
    assert_ne!(dark, light);
    assert_contains(&eval(0, "", 2).stderr, "reads text only");
}

#[test]
fn bad_rows_are_named_counted_and_left_out() {
    let mut rows = requests();
    rows[0]["expected"]["team"] = json!("legal");
    rows[1]["questions"] = json!({});
    rows[2]["state"] = json!("long ".repeat(2000));
    rows[3]["expected"] = json!({"spam": true});
    let desk = Desk::with(&rows);
    desk.live("judge -i rows.jsonl --context-size 512 -o answers.jsonl", 1);
    let live = desk.live("eval --json -i rows.jsonl --context-size 512", 1);
    for run in [live, desk.saved("eval --json", 1)] {
        for cause in ["line 1: expected.team", "the labels are ops, hr", "line 2", "line 3"] {
            assert_contains(&run.stderr, cause);
        }
        let evaluation = &run.lines()[0];
        assert_eq!(evaluation["failed"], 3);
        assert_eq!(evaluation["questions"]["spam"]["rows"], ROWS - 3);
        assert_eq!(evaluation["questions"]["team"]["rows"], ROWS - 4);
    }
    assert_contains(&desk.saved("calibrate", 2).stderr, "--explain");
}

#[test]
fn saved_answers_must_be_the_inputs_own_and_a_refusal_loses_nothing() {
    let desk = Desk::judged();
    let text = desk.read("answers.jsonl");
    let clean = desk.saved("eval --json", 0).stdout;
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    desk.write(
        "answers.jsonl",
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(desk.saved("eval --json", 0).stdout, clean);

    desk.write("profile.json", "earlier");
    fs::remove_file(desk.0.path().join("answers.jsonl.jet-resume")).unwrap();
    let reversed: String = text.lines().rev().flat_map(|line| [line, "\n"]).collect();
    for (answers, cause) in [
        (&text[..text.len() - 20], "it has 23 answers, but the input has 24 rows"),
        (&text.repeat(2), "more answers"),
        (&reversed, "answer 1 does not fit line 1"),
        (&desk.read("rows.jsonl"), "not a response"),
        ("text,answer\n", "expected the JSON lines"),
    ] {
        desk.write("answers.jsonl", answers);
        assert_contains(&desk.saved("calibrate -o profile.json --overwrite", 2).stderr, cause);
        assert_eq!(desk.read("profile.json"), "earlier");
    }
    for words in ["calibrate -o answers.jsonl", "eval --report rows.jsonl", "eval -o a --report a"]
    {
        desk.saved(words, 2);
    }
    assert_eq!(json_lines(&desk.read("rows.jsonl")), requests());
    assert_contains(&desk.saved("eval --scoring sum", 2).stderr, "cannot be used with");
    assert_contains(&desk.saved("eval --error-rate 5", 2).stderr, "0.05 for 5%");
}
