//! The generated models are only worth testing on if a wrong history shows in their scores.

use std::path::Path;

use jet_testkit::{Tiny, TinyModel, tiny_model};
use serde_json::{Value, json};

use crate::support::{Run, jet_with_model};

/// For each state, the log-probabilities of the tokens of the first of two options.
fn logprobs<const N: usize>(model: &Path, states: [&str; N], option: &str) -> [Vec<f64>; N] {
    let question = json!({"type": "choice", "instructions": "Which is it, of these two?",
        "criteria": {"a": option, "b": "other"}});
    let lines =
        states.map(|state| json!({"state": state, "questions": {"q": question}}).to_string());
    let mut judge = jet_with_model("judge", model);
    let responses = Run::expect(judge.arg("--explain").write_stdin(lines.join("\n")), 0).lines();
    std::array::from_fn(|index| {
        let scored = &responses[index]["answers"]["q"]["x_explain"]["candidates"][0];
        scored["logprobs"].as_array().unwrap().iter().filter_map(Value::as_f64).collect()
    })
}

/// Ten times the tolerance of the tests that compare batched with reference execution.
#[track_caller]
fn assert_moved([before, after]: &[Vec<f64>; 2], model: &Path) {
    let moved = before.iter().zip(after).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(moved > 0.05, "{} moved by only {moved}", model.display());
}

const STATES: [&str; 2] =
    ["Cold soup was brought to table nine, twice.", "Warm soup was brought to table nine, twice."];

#[test]
fn one_early_word_moves_the_scores_of_every_tiny_model() {
    for model in Tiny::ALL.map(tiny_model) {
        assert_moved(&logprobs(&model, STATES, "a complaint"), &model);
    }
}

#[test]
fn successors_are_all_but_certain_and_the_rest_depends_on_the_history() {
    let model = TinyModel::successors(&[("x", "y"), ("y", "z"), ("y", "q")]).build();
    let scores = logprobs(&model, STATES, "a complaint xyz");
    assert_moved(&scores, &model);
    let weights: Vec<_> = scores[0].iter().map(|logprob| (logprob.exp() * 10.0).round()).collect();
    assert!(weights.windows(2).any(|pair| pair == [10.0, 5.0]), "{weights:?}");
}
