use jet_core::Request;
use jet_core::scoring::{first_mode, softmax};
use jet_eval::{Evaluation, Run};
use proptest::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::support::{evaluate, example, figure, judged, plain_response, question, row, seeded};

fn run(kind: &str, rows: &[(Vec<f64>, usize)]) -> Run {
    let question = question(kind, rows[0].0.len());
    judged(
        rows.iter().map(|(w, label)| (row(&question, Some(*label)), plain_response(&question, w))),
    )
}

#[test]
fn metrics_agree_with_scikit_learn() {
    #[derive(Deserialize)]
    struct Case {
        r#type: String,
        weights: Vec<Vec<f64>>,
        labels: Vec<usize>,
        metrics: Map<String, Value>,
    }
    let fixture: Value = serde_json::from_str(include_str!("fixtures/scikit_learn.json")).unwrap();
    let cases = Vec::<Case>::deserialize(&fixture["cases"]).unwrap();
    assert!(!cases.is_empty());
    for (number, case) in cases.into_iter().enumerate() {
        let rows: Vec<_> = case.weights.into_iter().zip(case.labels).collect();
        let ours = evaluate(&run(&case.r#type, &rows), 0.05);
        for (path, theirs) in case.metrics {
            for group in [&ours["questions"]["q"], &ours["types"][&case.r#type]] {
                let ours = figure(group, &path);
                let gap = (ours - theirs.as_f64().unwrap()).abs();
                assert!(gap < 1e-9, "case {number}, {path}: {ours} against {theirs}");
            }
        }
    }
}

#[test]
fn a_type_pools_its_questions_without_merging_their_classes() {
    let noul = question("noul", 2);
    let request = Request::new("").question("a", noul.clone()).question("b", noul);
    let yes = json!({"type": "noul", "noul": 0.9});
    let rows = [true, true, true, false].map(|a| {
        let example = example(request.clone(), json!({"a": a, "b": false})).unwrap();
        (example, json!({"answers": {"a": yes, "b": yes}}))
    });
    let evaluation = evaluate(&judged(rows), 0.05);
    let pooled = &evaluation["types"]["noul"];
    assert_eq!(figure(pooled, "accuracy/value"), 3.0 / 8.0);
    assert_eq!(figure(pooled, "majority_baseline"), 7.0 / 8.0);
    assert_eq!(figure(pooled, "balanced_accuracy/value"), 1.0 / 3.0);
    assert_eq!(evaluation["questions"]["b"]["auroc"], Value::Null, "b has one label only");
}

#[test]
fn users_text_is_escaped_wherever_it_is_shown() {
    let hostile = "</title></svg><script>\"'&{{ 7 * 7 }}\u{1b}[2J";
    let question = jet_core::Question::choice(hostile, [(hostile, hostile), ("<script>", hostile)]);
    let request = Request::new(hostile).question(hostile, question);
    let answer = json!({"type": "choice", "probabilities": {hostile: 0.1, "<script>": 0.9}});
    let response = json!({"model": hostile, "answers": {hostile: answer}});
    let run = judged([(example(request, json!({hostile: hostile})).unwrap(), response)]);
    let evaluation = Evaluation::new(&run, 0.05).unwrap();
    let page = evaluation.to_html().unwrap();
    assert!(page.contains("&lt;script&gt;&quot;&#39;&amp;{{ 7 * 7 }}"));
    assert!(!page.contains("<script") && !page.contains("</title></svg>"));
    assert!(!evaluation.to_string().contains('\u{1b}'));
}

/// Coarse scores, so that weights tie.
fn runs() -> impl Strategy<Value = (&'static str, Vec<(Vec<f64>, usize)>)> {
    let shapes = vec![("noul", 2), ("choice", 1), ("choice", 3), ("choice", 20), ("score", 4)];
    prop::sample::select(shapes).prop_flat_map(|(kind, candidates)| {
        let score = prop::sample::select(vec![0.0, -0.5, -2.0, -4.0, -900.0]);
        let weights = prop::collection::vec(score, candidates).prop_map(|s| softmax(&s));
        (Just(kind), prop::collection::vec((weights, 0..candidates), 1..40))
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn figures_are_in_range_and_ignore_row_order((kind, mut rows) in runs()) {
        let forwards = evaluate(&run(kind, &rows), 0.1)["questions"]["q"].take();
        rows.reverse();
        let backwards = evaluate(&run(kind, &rows), 0.1)["questions"]["q"].take();
        for (path, most) in [
            ("accuracy/high", 1.0), ("balanced_accuracy/low", 1.0), ("majority_baseline", 1.0),
            ("macro_f1", 1.0), ("calibration_error", 1.0), ("brier", 2.0), ("log_loss", 37.0),
        ] {
            let value = figure(&forwards, path);
            prop_assert!((0.0..=most).contains(&value), "{path} is {value}");
            prop_assert!((value - figure(&backwards, path)).abs() < 1e-9, "{path}");
        }
        let cells = forwards["confusion"]["cells"].as_array().unwrap();
        prop_assert_eq!(cells.iter().map(|c| figure(c, "rows")).sum::<f64>(), rows.len() as f64);
        let page = Evaluation::new(&run(kind, &rows), 0.1).unwrap().to_html().unwrap();
        prop_assert!(!page.contains("NaN"));
    }

    #[test]
    fn a_thresholds_share_and_error_are_those_of_the_rows_that_it_accepts(
        (kind, rows) in runs(),
        error_rate in 0.0..0.9,
    ) {
        let evaluation = evaluate(&run(kind, &rows), error_rate);
        let found = &evaluation["questions"]["q"]["automatic"];
        let Some(threshold) = found["threshold"].as_f64() else { return Ok(()) };
        let answers = rows.iter().map(|(weights, label)| {
            // A response holds only the weight of true.
            let weights = if kind == "noul" { vec![weights[0], 1.0 - weights[0]] } else { weights.clone() };
            (weights[first_mode(&weights)], first_mode(&weights) == *label)
        });
        let accepted: Vec<_> = answers.filter(|(top, _)| *top >= threshold).collect();
        let error = accepted.iter().filter(|it| !it.1).count() as f64 / accepted.len() as f64;
        prop_assert_eq!(figure(found, "share"), accepted.len() as f64 / rows.len() as f64);
        prop_assert_eq!(figure(found, "error/value"), error);
        prop_assert!(error < error_rate);
    }
}

/// Top weights are even between 0.5 and 1, and the chance of a wrong answer falls in a line from
/// `at_half` to `at_one`. So a threshold's true error is known.
#[test]
fn a_threshold_keeps_its_promise_on_new_rows_and_still_accepts_many() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (labels, at_half, at_one, least_share) in [
        (100, 0.3, 0.0, 0.0),
        (300, 0.3, 0.0, 0.0),
        (300, 0.055, 0.055, 0.0),
        (1500, 0.3, 0.0, 0.05),
        (1500, 0.12, 0.0, 0.4),
        (300, 0.02, 0.0, 0.85),
    ] {
        let chance = |top: f64| at_one + (at_half - at_one) * 2.0 * (1.0 - top);
        let (trials, mut broken, mut shares) = (200, 0, 0.0);
        for _ in 0..trials {
            let draw = |_| {
                let top = rng.random_range(0.5..1.0);
                (vec![top, 1.0 - top], usize::from(rng.random_bool(chance(top))))
            };
            let evaluation =
                evaluate(&run("noul", &(0..labels).map(draw).collect::<Vec<_>>()), 0.05);
            if let Some(threshold) = evaluation["questions"]["q"]["automatic"]["threshold"].as_f64()
            {
                broken += usize::from(chance((threshold + 1.0) / 2.0) > 0.05);
                shares += 2.0 * (1.0 - threshold) / trials as f64;
            }
        }
        println!("{labels} labels, {at_half} to {at_one}: {broken} broken, share {shares:.2}");
        assert!(20 * broken <= trials && shares >= least_share, "{labels}: {broken}, {shares}");
    }
}

#[test]
fn a_threshold_takes_enough_rows_and_is_printed_with_enough_digits() {
    let printed = |rows| {
        let rows = vec![(vec![0.999_987_65, 0.000_012_35], 0); rows];
        Evaluation::new(&run("noul", &rows), 0.05).unwrap().to_string()
    };
    assert!(printed(58).contains("59 labels or more") && !printed(58).contains("0.9999"));
    assert!(printed(59).contains("100%           0.9999876 "), "{}", printed(59));
}
