//! `--review`, `judge --answers` and `eval --against`.

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, to_lines};
use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};
use crate::training_rows::{self, KINDS};

const ROWS: &str = "-i rows.csv --questions q.json";

fn table(rows: impl Iterator<Item = usize>) -> String {
    let row =
        |row| format!("{row},{},{},{}\n", training_rows::state(row), KINDS[row % 3], row % 3 == 1);
    format!("request_id,text,kind,late\n{}", rows.map(row).collect::<String>())
}

/// With the answers to its 24 rows in `saved.jsonl`.
fn desk() -> Folder {
    let folder = Folder::with(&[
        ("q.json", &training_rows::questions().to_string()),
        ("rows.csv", &table(0..24)),
    ]);
    folder.run(judge(), &format!("{ROWS} -o saved.jsonl"), 0);
    folder
}

fn again(folder: &Folder, flags: &str, status: i32) -> Run {
    folder.run(jet(), &format!("judge {ROWS} {flags}"), status)
}

#[test]
fn a_review_marks_doubtful_and_failed_rows_and_its_columns_never_reach_the_model() {
    let folder = desk();
    let answer = |row: usize, late: f64, cold: f64| {
        let kind = json!({"cold": cold, "late": 0.02, "bill": 0.98 - cold});
        let (legend, anger) = (
            json!({"0": "calm", "1": "cross", "2": "mad"}),
            json!({"0": 0.0, "1": 0.125, "2": 0.875}),
        );
        let answers = json!({
            "late": {"type": "noul", "noul": late},
            "anger": {"type": "score", "score": 1.875, "legend": legend, "probabilities": anger, "confidence": 0.8},
            "kind": {"type": "choice", "choice": "cold", "probabilities": kind, "confidence": 0.5},
        });
        json!({"request_id": row, "model": "m", "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 0}})
    };
    folder.write(
        "saved.jsonl",
        to_lines([answer(0, 0.01, 0.9), answer(1, 0.8, 0.9), answer(2, 0.99, 0.6)]),
    );
    let reviewed = again(&folder, "--answers saved.jsonl --review --limit 4", 1).stdout;
    let rows: Vec<_> = reviewed.lines().map(|row| row.splitn(5, ',').last().unwrap()).collect();
    let header = "kind_answer,kind_confidence,kind_weight,kind_runner_up,late_answer,late_confidence,\
                  late_weight,anger_answer,anger_confidence,anger_weight,anger_level,check,error";
    assert_eq!(
        rows[..2],
        [header, "cold,0.5000,0.9000,bill,false,0.9800,0.0100,1.8750,0.8000,0.8750,mad,,"]
    );
    let marks = |table: &str| -> Vec<bool> {
        table.lines().skip(1).map(|row| row.split(',').nth(15) == Some("true")).collect()
    };
    assert_eq!(marks(&reviewed), [false, true, true, true]);
    assert_contains(rows[4], "no saved answer is for this row");
    let lenient = again(&folder, "--answers saved.jsonl --review --review-below 0.7 --limit 3", 0);
    assert_eq!(marks(&lenient.stdout), [false, false, true]);
    for model in ["jet-2b", "jet-2b:f16"] {
        let mut answers = [answer(0, 0.3, 0.9), answer(1, 0.8, 0.9), answer(2, 0.99, 0.6)];
        answers.iter_mut().for_each(|it| it["model"] = model.into());
        folder.write("trained.jsonl", to_lines(answers));
        let trained = again(&folder, "--answers trained.jsonl --review --limit 3", 0);
        assert_eq!(marks(&trained.stdout), [true, false, true]);
    }

    folder.write("back.csv", &reviewed);
    let run = folder.run(jet(), "validate back.csv --questions q.json --show-rows", 0);
    assert_eq!(run.lines()[1]["state"], training_rows::state(1));
    assert_contains(
        &folder.run(judge(), &format!("{ROWS} --review -o out.jsonl"), 2).stderr,
        "is for tables",
    );
}

#[test]
fn saved_answers_are_written_again_as_the_model_would_write_them() {
    let folder = desk();
    let calibrate = jet_with_model("calibrate", &tiny_model(Tiny::Llama));
    folder.run(calibrate, &format!("{ROWS} -o profile.json"), 0);
    folder.run(judge(), &format!("{ROWS} --explain -o explained.jsonl"), 0);
    let live = |flags: &str| folder.run(judge(), &format!("{ROWS} {flags}"), 0);
    let (reviewed, profiled) =
        (live("--review").stdout, Value::from(live("--profile profile.json").lines()));
    assert_ne!(profiled, Value::from(json_lines(&folder.read("saved.jsonl"))));
    for file in ["saved.jsonl", "explained.jsonl"] {
        assert_eq!(again(&folder, &format!("--answers {file} --review"), 0).stdout, reviewed);
        assert_close(
            &again(&folder, &format!("--answers {file} --profile profile.json"), 0).lines().into(),
            &profiled,
        );
    }
    assert_eq!(
        again(&folder, "--answers explained.jsonl --explain", 0).stdout,
        folder.read("explained.jsonl")
    );

    // Weights alone do not show whether a profile has already changed them.
    live("--profile profile.json -o profiled.jsonl");
    folder.write("saved.jsonl", folder.read("profiled.jsonl"));
    folder.write("out.csv", "earlier");
    for file in ["profiled.jsonl", "saved.jsonl"] {
        let run = again(
            &folder,
            &format!("--answers {file} --profile profile.json -o out.csv --overwrite"),
            2,
        );
        assert_contains(&run.stderr, "--explain");
    }
    assert_eq!(folder.read("out.csv"), "earlier");
    assert_contains(&again(&folder, "--answers saved.jsonl -o saved.jsonl", 2).stderr, "same file");
    assert_contains(&folder.run(jet(), "judge --answers saved.jsonl", 2).stderr, "--input FILE");
}

#[test]
fn a_rewording_is_compared_row_by_row() {
    let folder = desk();
    let eval = |flags: &str, status| {
        folder.run(
            jet_with_model("eval", &tiny_model(Tiny::Llama)),
            &format!("{ROWS} {flags}"),
            status,
        )
    };
    let same = eval("--against saved.jsonl --json", 0).lines()[0]["against"]["kind"].take();
    assert_eq!(
        [&same["changed"], &same["accuracy"]["difference"]["value"]],
        [&json!([]), &json!(0.0)]
    );

    folder.run(judge(), &format!("{ROWS} --explain --limit 21 -o before.jsonl"), 0);
    let mut questions = training_rows::questions();
    questions["kind"]["instructions"] = "Which complaint?".into();
    folder.write("q.json", questions.to_string());
    folder.run(
        jet_with_model("learn", &tiny_model(Tiny::Llama)),
        &format!("{ROWS} -o profile.json"),
        0,
    );
    let run = eval("--against before.jsonl --profile profile.json --json", 0);
    assert_contains(&run.stderr, "3 labelled rows have no answer");
    let before = json_lines(&folder.read("before.jsonl"));
    let wrong = (0..21).filter(|&row| before[row]["answers"]["kind"]["choice"] != KINDS[row % 3]);
    let wrong: Vec<_> = wrong.map(|row| json!(row.to_string())).collect();
    let kind = run.lines()[0]["against"]["kind"].take();
    let changed: Vec<_> =
        kind["changed"].as_array().unwrap().iter().map(|it| it["request_id"].clone()).collect();
    assert_eq!(
        (&changed, &kind["fixed"], &kind["broken"]),
        (&wrong, &json!(wrong.len()), &json!(0))
    );
    assert_close(&kind["accuracy"]["difference"]["value"], &json!(wrong.len() as f64 / 21.0));
    let tables = eval("--against before.jsonl --profile profile.json", 0).stdout;
    assert!(
        tables.lines().any(|line| line.contains("accuracy") && line.ends_with("better")),
        "{tables}"
    );

    folder.write("other.jsonl", "{\"request_id\": \"x\", \"answers\": {}}\n");
    assert_contains(&eval("--against other.jsonl", 2).stderr, "answers none of the labelled rows");
}
