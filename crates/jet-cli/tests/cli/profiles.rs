//! A profile is used as it was fitted.

use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel};
use serde_json::{Value, json};

use crate::fixtures::assert_close;
use crate::shell::shell;
use crate::support::{assert_contains, jet, jet_with_model};
use crate::training_rows::{on_table, state, table};

#[test]
fn it_brings_its_columns_to_every_command() {
    for command in ["learn", "calibrate"] {
        let folder = table(0);
        let row = |row: usize| format!("{},n{row},s{},{}\n", state(row), row % 2, row % 3 == 1);
        folder.write(
            "rows.csv",
            format!("text,note,shop,late\n{}", (0..24).map(row).collect::<String>()),
        );
        on_table(&folder, &format!("{command} -i rows.csv --state-columns shop,text -o p.json"), 0);
        assert_eq!(folder.json("p.json")["columns"], json!(["shop", "text"]));
        let judged = |flags: &str| {
            Value::from(
                on_table(&folder, &format!("judge -i rows.csv --profile p.json {flags}"), 0)
                    .lines(),
            )
        };
        let unaided = judged("--explain");
        assert_eq!(unaided, judged("--explain --state-columns text,shop"));
        assert_contains(
            unaided[0]["answers"]["late"]["x_explain"]["prompt"].as_str().unwrap(),
            "shop: s0\ntext: brrr",
        );
        let ranked = folder
            .run(shell("rank"), "rows.csv --profile p.json --show-weights --limit 1", 0)
            .stdout;
        let weight: f64 = ranked.lines().nth(1).unwrap()[..6].parse().unwrap();
        assert_close(&weight.into(), &unaided[0]["answers"]["late"]["noul"]);

        folder.write("other.csv", "message,shop\nhi,s0\n");
        for words in ["judge -i other.csv", "eval -i rows.csv --state-columns text"] {
            let said = on_table(&folder, &format!("{words} --profile p.json"), 2).stderr;
            assert_contains(&said, "fitted on the columns \"shop\", \"text\"");
        }
        assert_contains(
            &folder.run(shell("ask"), "--text hi --profile p.json", 2).stderr,
            "fitted on the columns",
        );
    }
}

#[test]
fn it_brings_its_thinking_and_refuses_another() {
    let folder = table(12);
    let model = TinyModel::new(Tiny::Llama).chat_template(Some(CHATML_WITH_THINKING)).build();
    let run = |command, flags: &str, status| {
        folder.run(
            jet_with_model(command, &model),
            &format!("-i rows.csv --questions q.json {flags}"),
            status,
        )
    };
    let thinking = "--thinking required --thinking-tokens 3";
    run("calibrate", "-o direct.json", 0);
    run("learn", &format!("{thinking} -o learned.json"), 0);
    run("judge", &format!("{thinking} --explain -o thought.jsonl"), 0);
    on_table(&folder, "calibrate -i rows.csv --answers thought.jsonl -o thought.json", 0);
    let judged =
        |flags: &str| run("judge", &format!("--limit 1 --profile thought.json {flags}"), 0).lines();
    assert_eq!(judged("")[0]["usage"]["output_tokens"], 3);
    assert_eq!(judged(""), judged("--thinking auto"));
    for (flags, needed) in [
        ("thought.json --thinking disabled", "--thinking required"),
        ("learned.json --thinking unsure", "--thinking required"),
        ("thought.json --thinking-tokens 4", "--thinking-tokens 3"),
        ("direct.json --thinking required", "--thinking disabled"),
    ] {
        assert_contains(&run("judge", &format!("--profile {flags}"), 2).stderr, needed);
    }
    run("judge", "-o direct.jsonl", 0);
    let words = "eval -i rows.csv --questions q.json --answers direct.jsonl --profile thought.json";
    assert_contains(&folder.run(jet(), words, 2).stderr, "--thinking required");
}

#[cfg(feature = "vision")]
#[test]
fn it_refuses_another_projector() {
    let (folder, _) = crate::training_rows::learned_from_images();
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let mut other = std::fs::read(projector).unwrap();
    *other.last_mut().unwrap() ^= 1;
    folder.write("other.gguf", other);
    let flags = "-i new.csv --questions q.json --profile profile.json --mmproj-path other.gguf";
    assert_contains(
        &folder.run(jet_with_model("judge-multimodal", &model), flags, 2).stderr,
        "another projector",
    );
}

#[test]
fn a_head_with_an_answer_too_many_answers_nothing() {
    let folder = table(24);
    on_table(&folder, "learn -i rows.csv -o p.json", 0);
    let mut profile = jet_core::profile::Profile::from_json(&folder.read("p.json")).unwrap();
    let question = jet_core::Question::noul("Is it late?");
    let mut head = profile.head(&question).unwrap().clone();
    head.biases.push(0.0);
    head.weights.extend(head.centres.clone());
    profile.insert_head(jet_core::profile::Scope::Question, &question, head).unwrap();
    folder.write("p.json", json!(profile).to_string());
    assert_contains(
        &on_table(&folder, "judge -i rows.csv --profile p.json", 2).stderr,
        "has 3 answers",
    );
    let mut requests = crate::fixtures::judge();
    requests.write_stdin(crate::fixtures::request(1, "x").to_string());
    assert_contains(&folder.run(requests, "--profile p.json", 1).stdout, "has 3 answers");
}
