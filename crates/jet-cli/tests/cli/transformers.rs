//! Jet against transformers on the same weights. `scripts/transformers-fixture.py` made the fixtures.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use jet_testkit::real_model;
use serde_json::Value;

use crate::kernels::swapped;
use crate::support::{Run, jet_with_model};

const TOLERANCE: f64 = 0.05;
/// Quantising moves a log-probability by 0.08 on average under llama.cpp's own kernels.
const Q8_0_MEAN_TOLERANCE: f64 = 0.12;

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

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn smollm2_in_q8_0_stays_near_transformers_on_jets_kernels() {
    for kernels in ["jet", "avx2", "stock"] {
        let mut judge = jet_with_model("judge", &real_model("smollm2-135m:q8_0").model);
        judge.args(["--verbose", "--backend", "cpu"]).env("JET_KERNELS", kernels);
        let (run, differences) = compare("smollm2-135m", judge);
        let (products, attention) = swapped(&run);
        assert_eq!([products > 0, attention > 0], [kernels != "stock"; 2], "{kernels}");
        let mean = differences.iter().sum::<f64>() / differences.len() as f64;
        println!("{kernels}: the mean difference is {mean:.4}");
        assert!(mean <= Q8_0_MEAN_TOLERANCE, "{kernels}: {differences:?}");
    }
}

fn assert_tokens_and_log_probabilities_agree(model: &str) {
    let judge = jet_with_model("judge", &real_model(&format!("{model}:f16")).model);
    let (_, differences) = compare(model, judge);
    let worst = differences.iter().copied().reduce(f64::max).expect("some tokens were compared");
    println!("the largest difference over {} tokens is {worst:.4}", differences.len());
    assert!(worst <= TOLERANCE, "{differences:?}");
}

/// Checks the prompts and tokens, and gives how far each log-probability is from the fixture's.
fn compare(model: &str, mut judge: Command) -> (Run, Vec<f64>) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures");
    let fixture = fs::read(fixtures.join(format!("transformers/{model}.json"))).unwrap();
    let fixture: Value = serde_json::from_slice(&fixture).unwrap();
    let cases = items(&fixture["cases"]);
    let requests: Vec<_> = cases.iter().map(|case| case["request"].to_string()).collect();

    judge.args(["--explain", "--template"]).arg(fixtures.join("transformers-template"));
    let run = Run::expect(judge.write_stdin(requests.join("\n")), 0);
    let responses = run.lines();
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
    (run, differences)
}
