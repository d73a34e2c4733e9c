use jet_core::{Question, Request};
use jet_eval::{Answers, CalibrationOptions, calibrate};
use serde_json::{Value, json};

use crate::support::{example, explained_response, judged, plain_response, question, row};

#[test]
fn labels_are_read_in_every_spelling_and_refused_with_the_choices() {
    let request = Request::new("")
        .question("n", question("noul", 2))
        .question("c", Question::choice("?", [("7", "seven"), ("x", "ex")]))
        .question("s", question("score", 3));
    let read = |expected| example(request.clone(), expected);
    for good in [json!({"n": true}), json!({"c": 7}), json!({"s": 2.0}), json!({"s": "0"})] {
        assert!(read(good).unwrap().has_labels());
    }
    assert!(!read(json!({"n": null})).unwrap().has_labels());
    for (bad, cause) in [
        (json!([true]), "give an object"),
        (json!({"z": true}), "expected.z: no such question; the ids are n, c, s"),
        (json!({"n": 0}), "the labels are true, false"),
        (json!({"c": "X"}), "the labels are 7, x"),
        (json!({"s": 3}), "the labels are 0, 1, 2"),
        (json!({"s": 1.5}), "found 1.5"),
    ] {
        let error = read(bad).unwrap_err();
        assert!(error.message().contains(cause), "{cause:?} is not in {error}");
    }
}

#[test]
fn text_is_no_index_on_a_scale_of_numbers() {
    for levels in [[json!("1"), json!("2")], [json!(10), json!(20)]] {
        let request = Request::new("").question("s", Question::score("?", levels));
        assert!(example(request.clone(), json!({"s": 0})).unwrap().has_labels());
        let error = example(request, json!({"s": "0"})).unwrap_err();
        assert!(error.message().contains("numbers themselves"), "{error}");
    }
}

#[test]
fn a_response_that_is_not_the_rows_own_is_refused() {
    let question = question("choice", 2);
    let good = explained_response(&question, &[-1.0, -2.0]);
    for (path, value, cause) in [
        ("/model", json!("other"), "model or flags differ"),
        ("/x_explain/scoring", json!("sum"), "model or flags differ"),
        ("/answers", json!({}), "\"q\" is missing"),
        ("/answers", json!({"z": {"type": "noul"}}), "does not ask"),
        ("/answers", json!(3), "not a response"),
        ("/answers/q/type", json!("score"), "is a score, not a choice"),
        ("/answers/q/probabilities", json!({"k0": 0.5, "z": 0.5}), "other options"),
        ("/answers/q/probabilities/k0", json!(0.1), "do not sum to one"),
        ("/answers/q/x_explain/candidates/0/key", json!("z"), "other options"),
        ("/answers/q/x_explain/candidates/0/score", json!(-1e308), "no log-probability"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(path).unwrap() = value;
        let mut run = judged([(row(&question, None), good.clone())]);
        let error = Answers::from_json(&bad)
            .and_then(|bad| run.add(&row(&question, None), &bad))
            .unwrap_err();
        assert!(error.message().contains(cause), "{path}: {cause:?} is not in {error}");
    }
}

#[test]
fn a_profile_applies_only_to_scores_like_those_it_was_fitted_on() {
    let question = question("noul", 2);
    let good = explained_response(&question, &[-1.0, -2.0]);
    let run = |response: &Value, rows| judged(vec![(row(&question, None), response.clone()); rows]);
    let too_few = calibrate(&run(&good, 9), CalibrationOptions::default()).unwrap_err();
    assert!(too_few.message().contains("too few rows"));
    let profile = calibrate(&run(&good, 10), CalibrationOptions::default()).unwrap().profile;
    run(&good, 1).apply(&profile).unwrap();
    for (path, value, cause) in [
        ("/x_explain/model_sha256", "cd", "different model"),
        ("/x_explain/scoring", "sum", "another template or scoring rule"),
        ("/x_explain/templates/user", "{{ state }}", "another template or scoring rule"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(path).unwrap() = value.into();
        assert!(run(&bad, 1).apply(&profile).unwrap_err().message().contains(cause), "{path}");
    }
    let mut debiased = good.clone();
    debiased["x_explain"]["debias"] = true.into();
    assert!(run(&debiased, 1).apply(&profile).unwrap_err().message().contains("`debias`"));
    let mut plain = run(&plain_response(&question, &[0.5, 0.5]), 1);
    assert!(plain.apply(&profile).unwrap_err().message().contains("`explain`"));
}
