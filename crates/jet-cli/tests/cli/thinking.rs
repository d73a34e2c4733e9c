//! Bounded reasoning, on tiny models that are wired to write known tokens.

use std::path::{Path, PathBuf};

use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel, tiny_model};
use serde_json::{Value, json};

use crate::equivalence::{assert_close, judge, weights};
use crate::fixtures::{Folder, noul, numbered_requests, to_lines};
use crate::support::{Run, assert_contains, jet_with_model};

fn request() -> String {
    let question = |text| json!({"type": "choice", "instructions": text, "criteria": {"tea": null, "milk": null}});
    let questions = json!({"q": question("Which is hot?"), "r": question("What is cold?")});
    json!({"state": "A long state. ".repeat(20), "questions": questions}).to_string()
}

/// The first question's explanation, and the response.
fn think(model: &Path, settings: &str) -> (Value, Value) {
    let response =
        judge(model, &request(), &format!("--explain --thinking required {settings}")).0.remove(0);
    (response["answers"]["q"]["x_explain"].clone(), response)
}

fn unsteered(kind: Tiny) -> PathBuf {
    TinyModel::new(kind).chat_template(Some(CHATML_WITH_THINKING)).build()
}

#[track_caller]
fn assert_thought(model: &Path, settings: &str, (body, end): (&str, &str), marker: &str) {
    let (explain, response) = think(model, settings);
    assert_eq!(
        (&explain["thinking"]["text"], &explain["thinking"]["end"]),
        (&json!(body), &json!(end))
    );
    assert_eq!(response["usage"]["output_tokens"], 2 * body.len());
    let prompt = explain["prompt"].as_str().unwrap();
    let (before, _) = prompt.split_once(marker).unwrap();
    assert!(before.trim_end().ends_with(format!("\n{body}").trim_end()), "{prompt}");
    assert_eq!(prompt.matches(marker).count(), 1, "{prompt}");
    for candidate in explain["candidates"].as_array().unwrap() {
        let logprobs: Vec<f64> = serde_json::from_value(candidate["logprobs"].clone()).unwrap();
        assert_eq!(logprobs.len(), candidate["tokens"].as_array().unwrap().len());
        let mean = logprobs.iter().sum::<f64>() / logprobs.len() as f64;
        assert!((candidate["score"].as_f64().unwrap() - mean).abs() < 1e-9);
    }
}

#[test]
fn the_model_closes_the_block() {
    let model = TinyModel::successors(&[("\n", "x"), ("x", "y"), ("y", "</think>")]).build();
    assert_thought(&model, "", ("xy", "marker"), "</think>");
}

#[test]
fn the_budget_closes_the_block() {
    let model = TinyModel::successors(&[("\n", "x"), ("x", "y"), ("y", "x")]).build();
    assert_thought(&model, "--thinking-tokens 5", ("xyxyx", "budget"), "</think>");
    assert_thought(&model, "--thinking-tokens 0", ("", "budget"), "</think>");
}

#[test]
fn the_end_of_the_turn_closes_the_block() {
    let model = TinyModel::successors(&[("\n", "x"), ("x", "<|im_end|>")]).build();
    assert_thought(&model, "", ("x", "end_of_turn"), "</think>");
}

#[test]
fn an_end_marker_of_several_tokens_is_seen_whole_or_begun() {
    let template =
        CHATML_WITH_THINKING.replace("<think>", "[THINK]").replace("</think>", "[/THINK]");
    let letters = ["\n", "x", "[", "/", "T", "H", "I", "N", "K", "]"];
    let pairs: Vec<_> = letters.windows(2).map(|pair| (pair[0], pair[1])).collect();
    let model = TinyModel::successors(&pairs).chat_template(Some(&template)).build();
    assert_thought(&model, "", ("x", "marker"), "[/THINK]");
    assert_thought(&model, "--thinking-tokens 4", ("x", "budget"), "[/THINK]");
}

#[test]
fn a_budget_that_does_not_fit_is_a_context_overflow() {
    let mut command = jet_with_model("judge", &unsteered(Tiny::Qwen3));
    command.args(["--thinking", "auto", "--thinking-tokens", "900", "--context-size", "1000"]);
    let error = &Run::expect(command.write_stdin(request()), 1).lines()[0]["error"];
    assert_eq!(error["code"], "context_overflow");
    assert_contains(error["message"].as_str().unwrap(), "--thinking-tokens");
}

#[test]
fn the_seed_alone_decides_the_thoughts() {
    let run =
        |seed| think(&unsteered(Tiny::Qwen3), &format!("--thinking-tokens 12 --seed {seed}")).1;
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn thinking_reuses_the_state_and_equals_the_reference() {
    for (kind, settings) in
        [(Tiny::Qwen3, "JET_READOUT=device"), (Tiny::Qwen35, "--max-sequences 2")]
    {
        let run = |more| {
            judge(
                &unsteered(kind),
                &request(),
                &format!("--thinking auto --thinking-tokens 4 {more}"),
            )
        };
        let ((batched, stats), (reference, _)) = (run(settings), run("--execution reference"));
        assert_close(&weights(&batched), &weights(&reference), settings);
        let input_tokens = batched[0]["usage"]["input_tokens"].as_u64().unwrap();
        assert!(stats["tokens_evaluated"].as_u64().unwrap() < input_tokens - 200, "{stats}");
    }
}

#[test]
fn each_mode_treats_a_model_by_its_template() {
    let (plain, reasoning) = (tiny_model(Tiny::Qwen3), unsteered(Tiny::Qwen3));
    assert_eq!(judge(&plain, &request(), "--thinking auto").0, judge(&plain, &request(), "").0);
    let mut required = jet_with_model("judge", &plain);
    let refusal = Run::expect(required.args(["--thinking", "required"]).write_stdin(request()), 2);
    assert_contains(&refusal.stderr, "--thinking required");

    let direct = &judge(&reasoning, &request(), "--explain").0[0];
    let explain = &direct["answers"]["q"]["x_explain"];
    assert_eq!((&direct["usage"]["output_tokens"], explain.get("thinking")), (&json!(0), None));
    assert_contains(explain["prompt"].as_str().unwrap(), "</think>");
}

fn answers(model: &Path, input: &str, settings: &str) -> Vec<Value> {
    let lines = judge(model, input, &format!("--explain --thinking-tokens 6 {settings}")).0;
    lines.iter().map(|line| line["answers"]["q"].clone()).collect()
}

#[test]
fn a_questions_thoughts_do_not_depend_on_its_neighbours() {
    let rows = numbered_requests(12);
    for kind in [Tiny::Qwen3, Tiny::Qwen35, Tiny::Gemma3] {
        let thoughts = |more| {
            let answers = answers(&unsteered(kind), &rows, &format!("--thinking required {more}"));
            answers.iter().map(|it| it["x_explain"]["thinking"].clone()).collect::<Vec<_>>()
        };
        let alone = thoughts("--execution reference");
        assert_ne!(alone[0], alone[1]);
        for settings in ["", "--max-sequences 6"] {
            // Rounding may tip a near tie. Shared draws would leave no thought the same.
            let same = thoughts(settings).iter().zip(&alone).filter(|(a, b)| a == b).count();
            assert!(same >= 10, "{same} of 12 on {kind:?} {settings}");
        }
    }
}

#[test]
fn unsure_thinks_about_just_the_answers_below_the_line() {
    let (model, rows) = (unsteered(Tiny::Qwen3), numbered_requests(8));
    let run = |settings: &str| answers(&model, &rows, &format!("--execution reference {settings}"));
    let (direct, reasoned) = (run(""), run("--thinking required"));
    let confidence = |answer: &Value| (2.0 * answer["noul"].as_f64().unwrap() - 1.0).abs();
    let mut confidences: Vec<_> = direct.iter().map(confidence).collect();
    confidences.sort_by(f64::total_cmp);
    assert!(confidences[3] < confidences[4]);
    for line in [0.0, confidences[3].midpoint(confidences[4]), 1.0] {
        let either = direct.iter().zip(&reasoned);
        let expected: Vec<_> =
            either.map(|(a, b)| if confidence(a) < line { b } else { a }).collect();
        let found = run(&format!("--thinking unsure --thinking-below {line}"));
        assert_eq!(found.iter().collect::<Vec<_>>(), expected, "{line}");
    }
}

#[test]
fn unsure_by_default_doubts_a_yes_or_no_sooner_than_a_choice() {
    let model = unsteered(Tiny::Qwen3);
    // Both types get the same two candidates, whose sums put a confidence between the two lines.
    let candidate = r#" "{{ candidate.text | replace(from="Yes", to="tea") | replace(from="No", to="jam") }}"}"#;
    let folder = Folder::with(&[("mine/candidate.tera", candidate)]);
    let template = folder.path("mine");
    let settings = format!("--thinking unsure --scoring sum --template {}", template.display());

    let choice = json!({"type": "choice", "criteria": {"Yes": null, "No": null}});
    for (question, own, other) in [(noul(), 0.95, 0.3), (choice, 0.3, 0.95)] {
        let row = |id| json!({"state": format!("Parcel {id}."), "questions": {"q": question}});
        let rows = to_lines((0..8).map(row));
        let run = |more: &str| answers(&model, &rows, &format!("{settings} {more}"));
        let by_default = run("");
        assert_eq!(by_default, run(&format!("--thinking-below {own}")));
        assert_ne!(by_default, run(&format!("--thinking-below {other}")), "{question}");
    }
}

#[test]
fn unsure_scores_a_model_that_cannot_think_directly_and_checks_its_line() {
    let plain = tiny_model(Tiny::Qwen3);
    assert_eq!(judge(&plain, &request(), "--thinking unsure").0, judge(&plain, &request(), "").0);
    for line in ["1.5", "-0.1", "NaN"] {
        let mut command = jet_with_model("judge", &plain);
        command.args(["--thinking", "unsure", &format!("--thinking-below={line}")]);
        assert_contains(&Run::expect(command.write_stdin(request()), 2).stderr, "from 0 to 1");
    }
}
