//! Jet against transformers on the same weights. `scripts/transformers-fixture.py` made the fixtures.

use std::fs;
use std::path::Path;

use jet_testkit::real_model;
use serde_json::Value;

use crate::support::{Run, jet_with_model};

const TOLERANCE: f64 = 0.05;

fn items(list: &Value) -> &[Value] {
    list.as_array().expect("a list")
}

#[test]
fn smollm2_agrees_with_transformers() {
    assert_tokens_and_log_probabilities_agree("smollm2-135m");
}

#[test]
#[ignore = "downloads 5 GB"]
fn granite_agrees_with_transformers() {
    assert_tokens_and_log_probabilities_agree("granite-3.3-2b");
}

#[test]
#[ignore = "downloads 6 GB"]
fn smollm3_agrees_with_transformers() {
    assert_tokens_and_log_probabilities_agree("smollm3-3b");
}

fn assert_tokens_and_log_probabilities_agree(model: &str) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures");
    let fixture = fs::read(fixtures.join(format!("transformers/{model}.json"))).unwrap();
    let fixture: Value = serde_json::from_slice(&fixture).unwrap();
    let cases = items(&fixture["cases"]);
    let requests: Vec<_> = cases.iter().map(|case| case["request"].to_string()).collect();

    let mut judge = jet_with_model("judge", &real_model(&format!("{model}:f16")).model);
    judge.args(["--explain", "--template"]).arg(fixtures.join("transformers-template"));
    let responses = Run::expect(judge.write_stdin(requests.join("\n")), 0).lines();
    assert_eq!(responses.len(), cases.len());

    let mut differences = Vec::new();
    for (response, case) in responses.iter().zip(cases) {
        let explained = &response["answers"]["q"]["x_explain"];
        assert_eq!(explained["prompt"], case["prompt"]);
        assert_eq!(explained["prompt_tokens"], case["prompt_tokens"], "{}", case["prompt"]);
        for (index, expected) in items(&case["candidates"]).iter().enumerate() {
            let actual = &explained["candidates"][index];
            assert_eq!(actual["tokens"], expected["tokens"], "{}", expected["text"]);
            for (token, wanted) in items(&expected["logprobs"]).iter().enumerate() {
                let found = actual["logprobs"][token].as_f64().unwrap();
                differences.push((found - wanted.as_f64().unwrap()).abs());
            }
        }
    }
    let worst = differences.iter().copied().reduce(f64::max).expect("some tokens were compared");
    println!("the largest difference over {} tokens is {worst:.4}", differences.len());
    assert!(worst <= TOLERANCE, "{differences:?}");
}
