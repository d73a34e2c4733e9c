//! `--scoring auto`, which treats a choice of more than 16 options apart.

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Map, Value, json};

use crate::fixtures::{Folder, judge, noul, to_lines};
use crate::support::{assert_contains, jet, jet_with_model};

const LIST_FIRST: &str = "--template long-list --scoring auto";

fn names(count: usize) -> impl Iterator<Item = String> + Clone {
    (0..count).map(|it| format!("desk {} of {}", it % 5, it / 5))
}

fn listing(kind: &str, count: usize) -> Value {
    let options: Map<_, _> = names(count).map(|name| (name, Value::Null)).collect();
    let criteria = if kind == "score" { names(count).collect() } else { Value::from(options) };
    json!({"type": kind, "instructions": "Which desk?", "criteria": criteria})
}

fn folder(questions: &Value, rows: usize) -> Folder {
    let row = |(id, label)| {
        let state = format!("Parcel {id} is late.");
        json!({"request_id": id, "state": state, "questions": questions, "expected": {"long": label}})
    };
    Folder::with(&[("in.jsonl", &to_lines(names(17).cycle().take(rows).enumerate().map(row)))])
}

fn answers(folder: &Folder, flags: &str) -> Vec<Value> {
    let run = folder.run(judge(), &format!("-i in.jsonl {flags}"), 0);
    run.lines().iter().map(|line| line["answers"].clone()).collect()
}

#[test]
fn each_question_gets_its_rule_whatever_stands_beside_it() {
    let questions = json!({
        "long": listing("choice", 17), "short": listing("choice", 16), "scale": listing("score", 17),
        "tags": listing("tags", 17), "noul": noul(),
    });
    let folder = folder(&questions, 2);
    let [auto, mean, list_first] =
        ["", "--scoring mean", LIST_FIRST].map(|it| answers(&folder, it));
    assert_eq!(auto, answers(&folder, "--scoring auto"));
    for (row, found) in auto.iter().enumerate() {
        for (id, answer) in found.as_object().unwrap() {
            let expected = if id == "long" { &list_first } else { &mean };
            assert_eq!(answer, &expected[row][id], "{id}");
        }
        assert_ne!(found["long"], mean[row]["long"]);
    }
}

#[test]
fn a_template_keeps_its_prompt_and_the_mean() {
    let folder = folder(&json!({"long": listing("choice", 17)}), 1);
    assert_eq!(answers(&folder, "--template default"), answers(&folder, "--scoring mean"));
    let [auto, constrained] = ["auto", "constrained"].map(|rule| {
        let flags = format!("--template classic --explain --scoring {rule}");
        answers(&folder, &flags)[0]["long"]["x_explain"]["prompt"].clone()
    });
    assert!(auto.is_string() && auto == constrained);
}

#[test]
fn an_output_and_a_profile_keep_their_rule() {
    let folder = folder(&json!({"long": listing("choice", 17)}), 34);
    for rule in ["mean", "auto"] {
        folder.run(judge(), &format!("-i in.jsonl -o whole-{rule} --scoring {rule}"), 0);
        folder.run(judge(), &format!("-i in.jsonl -o {rule} --scoring {rule} --limit 2"), 0);
        folder.run(judge(), &format!("-i in.jsonl -o {rule} --resume"), 0);
        assert_eq!(folder.read(rule), folder.read(&format!("whole-{rule}")));

        let calibrate = jet_with_model("calibrate", &tiny_model(Tiny::Llama));
        folder.run(calibrate, &format!("-i in.jsonl -o {rule}.json --scoring {rule}"), 0);
        assert_eq!(folder.json(&format!("{rule}.json"))["scoring"], rule);
        let prompt = |flags: &str| {
            answers(&folder, &format!("--explain --limit 1 {flags}"))[0]["long"]["x_explain"]["prompt"]
                .clone()
        };
        assert_eq!(prompt(&format!("--profile {rule}.json")), prompt(&format!("--scoring {rule}")));
    }
    let reissue = |saved: &str, profile: &str, status| {
        folder.run(
            jet(),
            &format!("judge -i in.jsonl --answers {saved} --profile {profile}"),
            status,
        )
    };
    reissue("whole-mean", "mean.json", 0);
    assert_contains(&reissue("whole-mean", "auto.json", 2).stderr, "scoring rule");
    // Its light options were pruned, and a profile must not raise those.
    assert_contains(&reissue("whole-auto", "auto.json", 2).stderr, "--explain");
}
