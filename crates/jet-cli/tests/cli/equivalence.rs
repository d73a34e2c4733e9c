//! Batched execution gives the reference's weights, on every kind of model and under tight limits.

use std::path::Path;

use jet_testkit::{Tiny, TinyModel, real_model, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{request, to_lines};
use crate::support::{Run, assert_contains, jet_with_model};

const TOLERANCE: f64 = 0.005;

/// Three requests, of which the last returns to the first one's state with a new question.
pub fn requests() -> String {
    let state = "The parcel came two weeks late and the box was crushed.";
    let options = json!({"refund": null, "refund_in_part": null, "send_again": null});
    let lines = [
        json!({"state": state, "questions": {
            "late": {"type": "noul", "instructions": "Was it late?"},
            "next": {"type": "choice", "instructions": "What now?", "criteria": options},
        }}),
        json!({"state": {"stars": 5}, "questions": {
            "mood": {"type": "score", "instructions": "How happy?", "criteria": ["sad", "glad"]},
        }}),
        json!({"state": state, "questions": {"q": {"type": "noul", "instructions": "Is it whole?"}}}),
    ];
    lines.map(|line| format!("{line}\n")).concat()
}

/// Every weight of a run, in order.
pub fn weights(responses: &[Value]) -> Vec<f64> {
    let answers = responses.iter().flat_map(|line| line["answers"].as_object().unwrap().values());
    let weights = answers.flat_map(|answer| match answer["probabilities"].as_object() {
        Some(probabilities) => probabilities.values().collect(),
        None => vec![&answer["noul"]],
    });
    weights.map(|weight| weight.as_f64().unwrap()).collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len());
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= TOLERANCE);
    assert!(close, "{what}:\n{found:?}\n{expected:?}");
}

/// The responses and the statistics. Words of the form `NAME=VALUE` set the environment.
pub fn judge(model: &Path, input: &str, settings: &str) -> (Vec<Value>, Value) {
    let folder = tempfile::tempdir().unwrap();
    let (requests, stats) = (folder.path().join("in.jsonl"), folder.path().join("stats.json"));
    std::fs::write(&requests, input).unwrap();
    let mut command = jet_with_model("judge", model);
    command.arg("--input").arg(requests).arg("--stats").arg(&stats);
    for word in settings.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) => command.env(name, value),
            None => command.arg(word),
        };
    }
    let lines = Run::expect(&mut command, 0).lines();
    (lines, serde_json::from_slice(&std::fs::read(stats).unwrap()).unwrap())
}

/// The cells of the longest prompt with its longest candidate.
fn longest_path(responses: &[Value]) -> usize {
    let length = |tokens: &Value| tokens.as_array().unwrap().len();
    let answers = responses.iter().flat_map(|line| line["answers"].as_object().unwrap().values());
    let path = |answer: &Value| {
        let candidates = answer["x_explain"]["candidates"].as_array().unwrap();
        length(&answer["x_explain"]["prompt_tokens"])
            + candidates.iter().map(|candidate| length(&candidate["tokens"])).max().unwrap()
    };
    answers.map(path).max().unwrap()
}

fn batched_equals_reference(model: &Path, more_settings: &[&str]) {
    let reference = judge(model, &requests(), "--execution reference --explain").0;
    let tight = format!("--context-size {}", longest_path(&reference));
    let settings = [
        "",
        "--max-sequences 2",
        "--micro-batch 7 --max-output-rows 2",
        "--batch-requests 1",
        &tight,
        "JET_READOUT=device --micro-batch 40",
    ];
    for settings in settings.iter().chain(more_settings) {
        let batched = judge(model, &requests(), settings).0;
        assert_close(&weights(&batched), &weights(&reference), settings);
    }
}

#[test]
fn on_a_real_model() {
    batched_equals_reference(&real_model("smollm2-135m:f16").model, &[]);
}

macro_rules! on_tiny_models {
    ($($name:ident: $kind:ident),*) => {$(
        #[test]
        fn $name() {
            batched_equals_reference(
                &tiny_model(Tiny::$kind),
                &[
                    "--max-sequences 2 --batch-requests 1 --no-preparation-pipeline",
                    "--max-sequences 256 --micro-batch 1 --no-mmap",
                    "--max-sequences 3 --context-size 300 --micro-batch 64 --batch-requests 1",
                ],
            );
        }
    )*};
}

on_tiny_models!(
    on_qwen3: Qwen3,
    on_mixed_experts: Qwen3Moe,
    on_a_hybrid: Qwen35,
    on_a_sliding_window: Gemma3,
    on_a_hybrid_with_a_sliding_window: Lfm2,
    on_longrope: LongRope,
    on_compressed_attention: DeepSeek4,
    on_sentencepiece: SentencePiece
);

#[test]
fn going_back_to_a_saved_state_takes_no_room_in_the_cache() {
    // Options that part at several depths, and few sequences, so that states are saved and parked.
    let options =
        json!({"refund": null, "refund_in_part": null, "refund_in_full": null, "send": null});
    let choice = |text| json!({"type": "choice", "instructions": text, "criteria": options});
    let line = |n: usize| {
        let state = format!("{} {n}", "word ".repeat(3 + n * 7 % 20));
        json!({"state": state, "questions": {"a": choice("What now?"), "b": choice("What next?")}})
    };
    let input = to_lines((0..6).map(line));
    let wide = TinyModel::new(Tiny::Lfm2).metadata("lfm2.attention.sliding_window", 400u32).build();
    for model in [wide, tiny_model(Tiny::Lfm2), tiny_model(Tiny::DeepSeek4)] {
        let reference = weights(&judge(&model, &input, "--execution reference").0);
        for (sequences, requests) in [(2, 1), (2, 6), (3, 1), (3, 6), (4, 6)] {
            let flags = format!(
                "--context-size 512 --max-sequences {sequences} --batch-requests {requests}"
            );
            let what = format!("{} {flags}", model.display());
            assert_close(&weights(&judge(&model, &input, &flags).0), &reference, &what);
        }
    }
}

#[test]
fn a_sliding_window_keeps_what_a_later_request_goes_back_to() {
    // Each long state leaves the window of its one sequence; the short ones then crowd the cache.
    let line = |state: String| {
        let question = json!({"q": {"type": "noul", "instructions": "Is it?"}});
        format!("{}\n", json!({"state": state, "questions": question}))
    };
    let input: String =
        (0..8).map(|i| line(format!("{i} {}", "word ".repeat(5 + i * 7 % 30)))).collect();
    let model = tiny_model(Tiny::Gemma3);
    let reference = judge(&model, &input, "--execution reference").0;
    let settings = "--context-size 512 --batch-requests 1 --micro-batch 32";
    assert_close(&weights(&judge(&model, &input, settings).0), &weights(&reference), settings);
}

#[test]
fn longrope_factors_go_by_a_questions_own_length() {
    let with_short_context = |tokens: u32| {
        let key = "phi3.rope.scaling.original_context_length";
        TinyModel::new(Tiny::LongRope).metadata(key, tokens).build()
    };
    // The second fits the short context, though a cache with room to spare for it would not.
    let lines = [10, 150, 400, 11].map(|words| request(words, "word ".repeat(words)));
    let run = |tokens, flags| {
        weights(&judge(&with_short_context(tokens), &to_lines(lines.clone()), flags).0)
    };
    let (short, long) = (run(8192, ""), run(1, ""));
    assert!(
        short.iter().zip(&long).all(|(a, b)| (a - b).abs() > 2.0 * TOLERANCE),
        "{short:?} {long:?}"
    );
    for flags in ["", "--batch-requests 1", "--execution reference"] {
        for tokens in [1024, 1100] {
            assert_close(&run(tokens, flags), &[short[0], short[1], long[2], short[3]], flags);
        }
    }
}

#[test]
fn under_the_other_rules() {
    for (kind, rule) in
        [(Tiny::Qwen3, "sum"), (Tiny::Qwen3, "constrained"), (Tiny::Qwen35, "constrained")]
    {
        let options: serde_json::Map<_, _> =
            (0..27).map(|n| (format!("{}{}{}", n / 9, n / 3 % 3, n % 3), Value::Null)).collect();
        let question = json!({"type": "choice", "instructions": "Which?", "criteria": options});
        let input = json!({"state": "x", "questions": {"q": question}}).to_string();
        let run = |execution| {
            let settings = format!("--template unlisted --scoring {rule} --execution {execution}");
            weights(&judge(&tiny_model(kind), &input, &settings).0)
        };
        assert_close(&run("batched"), &run("reference"), rule);
    }
}

#[test]
fn a_quantised_cache_changes_the_weights_a_little() {
    let [exact, quantised] = ["f16", "q8_0"].map(|kind| {
        weights(&judge(&tiny_model(Tiny::Qwen3), &requests(), &format!("--kv-cache-type {kind}")).0)
    });
    assert_ne!(exact, quantised);
    assert!(
        exact.iter().zip(&quantised).all(|(a, b)| (a - b).abs() < 0.05),
        "{exact:?}\n{quantised:?}"
    );
}

#[test]
fn a_state_with_eight_questions_is_evaluated_once() {
    let question = |n: usize| {
        let instructions = format!("{n} is the number?");
        (
            n.to_string(),
            json!({"type": "choice", "instructions": instructions, "criteria": {"red": null, "blue": null}}),
        )
    };
    let questions: serde_json::Map<_, _> = (0..8).map(question).collect();
    let input = json!({"state": "A long state. ".repeat(20), "questions": questions}).to_string();
    for (kind, settings) in
        [(Tiny::Qwen3, ""), (Tiny::Qwen35, ""), (Tiny::Qwen35, "--max-sequences 2")]
    {
        let (responses, stats) = judge(&tiny_model(kind), &input, &format!("--explain {settings}"));
        let (mut nodes, mut prompt_tokens) = (std::collections::HashSet::new(), 0);
        for answer in responses[0]["answers"].as_object().unwrap().values() {
            let prompt = answer["x_explain"]["prompt_tokens"].as_array().unwrap();
            prompt_tokens += prompt.len();
            for candidate in answer["x_explain"]["candidates"].as_array().unwrap() {
                let path = [prompt.as_slice(), candidate["tokens"].as_array().unwrap()].concat();
                nodes.extend((1..path.len()).map(|length| path[..length].to_vec()));
            }
        }
        assert_eq!(stats["tokens_evaluated"], nodes.len(), "{kind:?} {settings}");
        assert_eq!(responses[0]["usage"]["input_tokens"], prompt_tokens);
        assert!(nodes.len() * 3 < prompt_tokens);
    }
}

#[test]
fn the_order_of_questions_and_options_changes_no_weight() {
    let run = |first: &str, second: &str| {
        let question = |id| json!({"type": "choice", "instructions": id, "criteria": {first: null, second: null}});
        let input =
            json!({"state": "x", "questions": {first: question(first), second: question(second)}});
        judge(&tiny_model(Tiny::Qwen3), &input.to_string(), "").0[0]["answers"].clone()
    };
    assert_eq!(run("tea", "coffee"), run("coffee", "tea"));
}

#[test]
fn a_model_without_a_chat_template_gets_a_plain_prompt_and_a_warning() {
    let model = TinyModel::new(Tiny::Llama).chat_template(None).build();
    let run = Run::expect(jet_with_model("judge", &model).write_stdin(requests()), 0);
    assert_contains(&run.stderr, "no chat template");
    assert_eq!(weights(&run.lines()).len(), 7);
}
