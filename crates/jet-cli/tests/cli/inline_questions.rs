//! Jobs with no questions file: `--question`, and a profile that holds its questions.

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, noul, request};
use crate::support::{Run, assert_contains, jet, jet_with_model};
use crate::training_rows::{learned, on_table, questions, table};

#[track_caller]
fn run(folder: &Folder, words: &str, question: Option<&str>, status: i32) -> Run {
    let (subcommand, flags) = words.split_once(' ').unwrap();
    let mut command = jet_with_model(subcommand, &tiny_model(Tiny::Llama));
    command.args(question.into_iter().flat_map(|text| ["--question", text]));
    folder.run(command, flags, status)
}

fn answers(run: &Run, id: &str) -> Value {
    run.lines().iter().map(|line| line["answers"][id].clone()).collect()
}

#[test]
fn a_question_on_the_command_line_is_answered_as_one_in_a_file() {
    let folder = table(3);
    for (flags, id) in [("", "late"), ("--levels calm,cross,mad", "anger")] {
        folder.write("q.json", json!({id: questions()[id]}).to_string());
        let from_file = on_table(&folder, "judge --input rows.csv --state-columns text", 0);
        let text = questions()[id]["instructions"].clone();
        let inline =
            run(&folder, &format!("judge rows.csv --state-columns text {flags}"), text.as_str(), 0);
        assert_eq!(answers(&inline, "q"), answers(&from_file, id));
    }
}

#[test]
fn a_column_that_happens_to_be_called_q_is_shown() {
    let folder = Folder::with(&[("rows.csv", "q,a\nyes,no\n")]);
    let rows = folder.run(jet(), "validate rows.csv --question Same? --show-rows", 0).lines();
    assert_eq!(rows, [json!({"state": {"q": "yes", "a": "no"}})]);
}

#[test]
fn a_profile_asks_its_questions_of_rows_that_bring_none() {
    for fit in ["learn", "calibrate"] {
        let (folder, question) = (table(24), Some("Is it late?"));
        run(&folder, &format!("{fit} rows.csv --label-column late -o p.json"), question, 0);
        let told =
            answers(&run(&folder, "judge rows.csv --profile p.json --limit 1", question, 0), "q");
        folder.write("rows.jsonl", "{\"text\": \"brrr brr 0\"}\n");
        folder.write("rows.txt", "brrr brr 0\n");
        folder.write("files/a.txt", "brrr brr 0\n");
        for input in ["rows.csv", "rows.jsonl", "rows.txt", "files"] {
            let untold =
                run(&folder, &format!("judge {input} --profile p.json --limit 1"), None, 0);
            assert_eq!(answers(&untold, "q"), told, "{input}");
        }
        let figures = run(&folder, "eval rows.csv --label-column late --profile p.json", None, 0);
        assert_contains(&figures.stdout, "24 labelled answers");

        let mut own = request(1, "hi");
        own["questions"] = json!({"own": noul()});
        for input in ["requests.jsonl", "requests.txt"] {
            folder.write(input, own.to_string());
            assert!(
                answers(&run(&folder, &format!("judge {input} --profile p.json"), None, 0), "own")
                    [0]
                .is_object()
            );
        }
    }
}

#[test]
fn one_that_was_learned_from_requests_holds_their_questions_too() {
    let (folder, _) = learned(&tiny_model(Tiny::Llama));
    folder.write("rows.txt", "brrr brr 0\n");
    let response = run(&folder, "judge rows.txt --profile profile.json", None, 0).lines().remove(0);
    assert!(
        response["answers"].as_object().unwrap().keys().eq(questions().as_object().unwrap().keys())
    );
}

#[test]
fn a_slip_gets_the_right_form() {
    let folder = table(1);
    let slips = [
        ("judge rows.csv", "--question TEXT"),
        ("judge rows.csv --options a,b", "--question"),
        ("judge rows.csv --question q.json", "--questions q.json"),
        ("judge Late?", "--question \"Late?\""),
        ("judge q.json --state-columns text", "--question TEXT"),
    ];
    for (words, advice) in slips {
        assert_contains(&run(&folder, words, None, 2).stderr, advice);
    }
}
