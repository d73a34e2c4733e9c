//! The figures of tags, and those of one run against another.

use jet_core::{Question, Request};
use jet_eval::{Answers, Run};
use serde_json::{Value, json};

use crate::support::{evaluate, example, figure, plain_response};

/// Each row is its label, its weights, and those of another run.
fn compared(rows: &[(Value, [f64; 3], [f64; 3])]) -> Value {
    let question = Question::tags("Which?", ["a", "b", "c"].map(|key| (key, Value::Null)));
    let answers = |it: &[f64]| Answers::from_json(&plain_response(&question, it)).unwrap();
    let mut judged = Run::default();
    for (label, weights, others) in rows {
        let row =
            example(Request::new("text").question("q", question.clone()), json!({"q": label}))
                .unwrap();
        judged.add(&row, &answers(weights)).unwrap();
        judged.add_baseline(&row, &answers(others)).unwrap();
    }
    evaluate(&judged, 0.05)
}

#[test]
fn the_figures_are_those_worked_by_hand() {
    let found = compared(&[
        (json!(["a", "b"]), [0.9, 0.5, 0.1], [0.9, 0.1, 0.1]),
        (json!("a"), [0.2, 0.7, 0.1], [0.9, 0.1, 0.1]),
        (json!([]), [0.3, 0.1, 0.1], [0.9, 0.1, 0.1]),
        (json!("b; a"), [0.8, 0.4, 0.1], [0.1, 0.1, 0.1]),
    ]);
    assert_eq!(found["decisions"], 4);
    for (path, expected) in [
        ("questions/q/rows", 4.0),
        ("questions/q/accuracy/value", 0.5),
        ("questions/q/majority_baseline", 0.5),
        ("questions/q/micro_precision", 0.75),
        ("questions/q/micro_recall", 0.6),
        ("questions/q/micro_f1", 6.0 / 9.0),
        ("questions/q/macro_f1", (0.8 + 0.5) / 2.0),
        ("questions/q/tags/a/recall", 2.0 / 3.0),
        ("questions/q/tags/a/auroc", 2.0 / 3.0),
        ("questions/q/tags/b/precision", 0.5),
        ("against/q/fixed", 2.0),
        ("against/q/broken", 1.0),
        ("against/q/accuracy/other", 0.25),
        ("against/q/accuracy/difference/value", 0.25),
        ("against/q/micro_f1/difference/value", 6.0 / 9.0 - 0.5),
    ] {
        assert!(
            (figure(&found, path) - expected).abs() < 1e-12,
            "{path}: {}",
            figure(&found, path)
        );
    }
    assert_eq!(found["questions"]["q"]["tags"]["c"]["f1"], Value::Null);
    let last = &found["against"]["q"]["changed"][3];
    assert_eq!(
        [&last["expected"], &last["other"], &last["this"], &last["effect"]],
        ["a;b", "", "a", "still wrong"]
    );
}

#[test]
fn the_interval_of_a_gain_in_micro_f1_covers_the_truth() {
    use rand::{Rng, SeedableRng};
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut covers = || {
        let mut weights = |recall| [f64::from(rng.random_bool(recall)), 0.0, 0.0];
        let rows: Vec<_> = (0..80).map(|_| (json!("a"), weights(0.8), weights(0.5))).collect();
        let difference = compared(&rows)["against"]["q"]["micro_f1"]["difference"].take();
        (figure(&difference, "low")..figure(&difference, "high")).contains(&(1.6 / 1.8 - 1.0 / 1.5))
    };
    let covered = (0..300).filter(|_| covers()).count();
    assert!((273..296).contains(&covered), "{covered} of 300");
}
