//! `--debias`: priors that come from the question alone.

use jet_testkit::{Tiny, real_model, tiny_model};
use serde_json::{Value, json};

use crate::equivalence::{assert_close, judge, weights};
use crate::fixtures::{self, Folder, noul, to_lines};
use crate::support::assert_contains;

fn choice(keys: &[&str]) -> Value {
    let criteria: serde_json::Map<_, _> =
        keys.iter().map(|&key| (key.into(), Value::Null)).collect();
    json!({"type": "choice", "instructions": "Which team?", "criteria": criteria})
}

fn row(state: &str, question: &Value) -> Value {
    json!({"state": state, "questions": {"q": question}})
}

fn run(rows: impl IntoIterator<Item = Value>, settings: &str) -> (Vec<Value>, u64) {
    let (lines, stats) = judge(&tiny_model(Tiny::Llama), &to_lines(rows), settings);
    (lines, stats["tokens_evaluated"].as_u64().unwrap())
}

fn of_candidates(response: &Value, field: &str) -> Vec<f64> {
    let candidates = response["answers"]["q"]["x_explain"]["candidates"].as_array().unwrap();
    candidates.iter().map(|candidate| candidate[field].as_f64().unwrap()).collect()
}

#[test]
fn half_of_an_options_mean_score_on_the_neutral_states_is_removed() {
    let question = choice(&["billing", "shipping", "other"]);
    for rule in ["mean", "sum", "constrained"] {
        let settings = format!("--explain --scoring {rule}");
        let (plain, _) = run(["", "N/A", "[text]", "Late"].map(|it| row(it, &question)), &settings);
        let scores: Vec<_> = plain.iter().map(|it| of_candidates(it, "score")).collect();
        let priors: Vec<_> =
            (0..3).map(|i| (scores[0][i] + scores[1][i] + scores[2][i]) / 6.0).collect();
        let raised: Vec<_> =
            scores[3].iter().zip(&priors).map(|(s, prior)| (s - prior).exp()).collect();
        let expected: Vec<_> = raised.iter().map(|it| it / raised.iter().sum::<f64>()).collect();

        let (debiased, _) = run([row("Late", &question)], &format!("{settings} --debias"));
        assert_close(&weights(&debiased), &expected, rule);
        assert_close(&of_candidates(&debiased[0], "prior"), &priors, rule);
        assert_close(&of_candidates(&debiased[0], "score"), &scores[3], rule);
        assert_eq!(debiased[0]["usage"], plain[3]["usage"]);
    }
}

#[test]
fn neither_other_rows_nor_the_order_of_options_matter() {
    let (forwards, backwards) = (choice(&["a", "bb", "ccc"]), choice(&["ccc", "bb", "a"]));
    let (alone, _) = run([row("Late", &backwards)], "--debias");
    let rows = [row("Wet", &forwards), row("Lost", &choice(&["a", "d"])), row("Late", &backwards)];
    let (among_others, _) = run(rows, "--debias");
    assert_close(&weights(&among_others[2..]), &weights(&alone), "the last row");
}

#[test]
fn a_question_pays_for_its_prior_once() {
    let question = choice(&["billing", "shipping"]);
    let cost = |count: usize| {
        let rows = || (0..count).map(|n| row(&format!("Parcel {n}"), &question));
        run(rows(), "--debias --batch-requests 1").1 - run(rows(), "--batch-requests 1").1
    };
    assert!(cost(1) > 0 && cost(12) < 2 * cost(1), "{} and {}", cost(1), cost(12));
}

#[test]
fn other_questions_are_left_as_they_are_and_cost_nothing_more() {
    let score =
        json!({"type": "score", "instructions": "How late?", "criteria": ["a bit", "very"]});
    let rows = || [&noul(), &score, &choice(&["only"])].map(|question| row("Late", question));
    assert_eq!(run(rows(), "--debias"), run(rows(), ""));
}

#[test]
fn a_real_model_spreads_its_answers_more_evenly_over_an_empty_state() {
    let input = to_lines([row("N/A", &choice(&["billing", "shipping", "refund", "other"]))]);
    let [plain, debiased] = ["", "--debias"].map(|flag| {
        let (lines, _) = judge(&real_model("smollm2-135m").model, &input, flag);
        lines[0]["answers"]["q"]["confidence"].as_f64().unwrap()
    });
    assert!(debiased < plain, "{debiased} and {plain}");
}

#[test]
fn a_profile_and_a_resumed_output_keep_to_the_setting() {
    let question = choice(&["billing", "shipping"]);
    let rows = to_lines((0..24).map(|n| {
        let label = ["billing", "shipping"][n % 2];
        json!({"state": format!("{label} {n}"), "questions": {"q": question}, "expected": {"q": label}})
    }));
    let folder = Folder::with(&[("in.jsonl", &rows)]);
    let calibrate = || crate::support::jet_with_model("calibrate", &tiny_model(Tiny::Llama));
    folder.run(calibrate(), "--input in.jsonl --output plain.json", 0);
    folder.run(calibrate(), "--input in.jsonl --output debiased.json --debias", 0);
    let judge = |flags: &str, status| {
        folder.run(fixtures::judge(), &format!("--input in.jsonl {flags}"), status)
    };
    let implied = judge("--calibration debiased.json --explain", 0);
    assert_eq!(implied.lines()[0]["x_explain"]["debias"], true);
    assert_eq!(implied.stdout, judge("--calibration debiased.json --explain --debias", 0).stdout);
    assert_contains(
        &judge("--calibration plain.json --debias", 2).stderr,
        "fitted without --debias",
    );

    for (began, resumed) in [("--debias", ""), ("", "--debias")] {
        judge(&format!("--output out.jsonl {began}"), 0);
        assert_contains(
            &judge(&format!("--output out.jsonl --resume {resumed}"), 2).stderr,
            "debias",
        );
    }
}
