//! Runs made from chosen scores, with no model.

use jet_core::scoring::{answer, softmax};
use jet_core::{Question, Request, Templates};
use jet_eval::{Answers, Evaluation, Example, Run};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub const TOKENS_PER_CANDIDATE: usize = 4;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A question of the named type with that many candidates.
pub fn question(kind: &str, candidates: usize) -> Question {
    let names = (0..candidates).map(|i| format!("k{i}"));
    match kind {
        "noul" => Question::noul("Is it?"),
        "choice" => Question::choice("Which?", names.map(|key| (key, Value::Null))),
        _ => Question::score("How much?", names),
    }
}

pub fn example(request: Request, expected: Value) -> Result<Example, jet_core::Error> {
    Example::new(1, request, Some(&expected))
}

/// A row that asks `question` as `q`.
pub fn row(question: &Question, label: Option<usize>) -> Example {
    let label = label.map(|label| question.keys()[label].clone());
    example(Request::new("the text").question("q", question.clone()), json!({"q": label})).unwrap()
}

pub fn plain_response(question: &Question, weights: &[f64]) -> Value {
    json!({"model": "tiny", "answers": {"q": answer(question, weights)}})
}

pub fn explained_response(question: &Question, scores: &[f64]) -> Value {
    let mut response = plain_response(question, &softmax(scores));
    let candidate = |(key, score)| {
        let tokens = [0; TOKENS_PER_CANDIDATE];
        json!({"key": key, "text": "", "tokens": tokens, "logprobs": [], "score": score})
    };
    response["answers"]["q"]["x_explain"] = json!({
        "prompt": format!("Text: the text\nQuestion: {}", question.instructions()),
        "prompt_tokens": [],
        "candidates": question.keys().iter().zip(scores).map(candidate).collect::<Vec<_>>(),
    });
    response["x_explain"] =
        json!({"model_sha256": "ab", "scoring": "mean", "templates": Templates::default()});
    response
}

pub fn judged(rows: impl IntoIterator<Item = (Example, Value)>) -> Run {
    let mut judged = Run::default();
    for (example, response) in rows {
        judged.add(&example, &Answers::from_json(&response).unwrap()).unwrap();
    }
    judged
}

/// The evaluation as `--json` prints it.
pub fn evaluate(judged: &Run, error_rate: f64) -> Value {
    json!(Evaluation::new(judged, error_rate).unwrap())
}

#[track_caller]
pub fn figure(metrics: &Value, path: &str) -> f64 {
    let found = metrics.pointer(&format!("/{path}")).and_then(Value::as_f64);
    found.unwrap_or_else(|| panic!("no number at {path} in {metrics}"))
}
