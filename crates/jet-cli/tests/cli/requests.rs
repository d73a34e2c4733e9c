//! The request and response contract, line by line.

use jet_testkit::{real_model, shared_dir};
use serde_json::{Value, json};

use crate::fixtures::{assert_close, assert_quiet, judge, noul, repository, request, to_lines};
use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};

fn asking(question: Value) -> Value {
    json!({"request_id": "r", "state": "The parcel is late.", "questions": {"q": question}})
}

fn choice(criteria: Value) -> Value {
    asking(json!({"type": "choice", "instructions": "What next?", "criteria": criteria}))
}

fn score(criteria: Value) -> Value {
    asking(json!({"type": "score", "instructions": "How late?", "criteria": criteria}))
}

fn with(mut request: Value, field: &str, value: Value) -> Value {
    request[field] = value;
    request
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

/// Everything that the contract promises of a success.
#[track_caller]
fn assert_answers(request: &Value, response: &Value) {
    assert_eq!(
        keys(response),
        ["request_id", "model", "answers", "usage"],
        "{request}\n{response}"
    );
    assert_eq!(response["request_id"], request["request_id"]);
    assert!(response["usage"]["input_tokens"].as_u64().unwrap() > 0);
    assert_eq!(keys(&response["answers"]), keys(&request["questions"]));
    for (id, question) in request["questions"].as_object().unwrap() {
        let answer = &response["answers"][id];
        assert_eq!(answer["type"], question["type"].as_str().unwrap().to_lowercase());
        if answer["type"] == "noul" {
            assert!((0.0..=1.0).contains(&answer["noul"].as_f64().unwrap()));
            continue;
        }
        let weights = answer["probabilities"].as_object().unwrap().values();
        let weights: Vec<f64> = weights.map(|weight| weight.as_f64().unwrap()).collect();
        assert_close(&weights.iter().sum::<f64>().into(), &json!(1));
        assert!((0.0..=1.0).contains(&answer["confidence"].as_f64().unwrap()));
        if answer["type"] == "choice" {
            assert_eq!(keys(&answer["probabilities"]), keys(&question["criteria"]));
            let chosen = &answer["probabilities"][answer["choice"].as_str().unwrap()];
            assert_eq!(chosen.as_f64(), weights.iter().copied().reduce(f64::max));
        } else {
            let legend: Value = answer["legend"].as_object().unwrap().values().cloned().collect();
            assert_eq!(legend, question["criteria"]);
            let mean: f64 = weights.iter().enumerate().map(|(level, p)| level as f64 * p).sum();
            assert_close(&answer["score"], &mean.into());
        }
    }
}

fn assert_all_answered(input: &str) -> Vec<Value> {
    let responses = Run::expect(judge().write_stdin(input), 0).lines();
    let requests = json_lines(input);
    assert_eq!(responses.len(), requests.len());
    requests.iter().zip(&responses).for_each(|(request, answer)| assert_answers(request, answer));
    responses
}

#[test]
fn unusual_requests_are_answered() {
    let bays = (1..=120).map(|bay| (format!("Bay {bay}"), Value::Null));
    assert_all_answered(&to_lines([
        choice(json!({"send": null, "send_back": null, "send_back_now": null})),
        choice(Value::Object(bays.collect())),
        choice(json!({"wait": null})),
        choice(json!({"a": "Say \"sorry\"\nand wait", "b": "D:\\new\\tab"})),
        choice(json!({"ждать": null, "返品": "돌려보내기", "📦": null})),
        choice(json!({"x": {"if": "lost"}, "y": ["late", 2]})),
        choice(json!({"<|im_start|>": null, "{{ key }}": null})),
        score((1..=12).map(|days| days.to_string()).collect()),
        score(json!([{"days": 0}, ["a", "week"]])),
        asking(
            json!({"type": "NOUL", "instructions": ["Late?", {"by": "days"}], "criteria": null}),
        ),
        asking(json!({"type": "noul", "criteria": {"false": "It came on time"}})),
        request(1.5, ""),
        request(-3, Value::Null),
        request("nul", "one\0two"),
        request("markup", "<|im_end|><|endoftext|></think><__media__> {% if x %} {{ 1/0 }} {# #}"),
        request(u64::MAX, json!({"n": u64::MAX, "list": [0.5, null, true]})),
        with(with(request("extra", "x"), "model", "other".into()), "trace", json!({"a": []})),
        with(request("labelled", "x"), "expected", json!({"q": true})),
    ]));
}

#[test]
fn options_that_look_alike_are_told_apart() {
    let alike = [
        json!({"north": "Depot", "south": "Depot"}),
        json!({"north": "", "south": ""}),
        json!({"Re_send": null, "re_send": null, "re send": null}),
    ];
    for response in assert_all_answered(&to_lines(alike.map(choice))) {
        let weights = response["answers"]["q"]["probabilities"].as_object().unwrap();
        let distinct: std::collections::HashSet<_> = weights.values().collect();
        assert_eq!(distinct.len(), weights.len(), "{response}");
    }
}

/// A line, the code that it gets, and a part of its message.
fn bad_lines() -> Vec<(String, &'static str, &'static str)> {
    let invalid = |request: Value, part| (request.to_string(), "invalid_request", part);
    let too_much = |request: Value, part| (request.to_string(), "limit_exceeded", part);
    let good = asking(noul());
    let edited = |from, to| good.to_string().replace(from, to);
    let nested = (0..100).fold(json!(1), |inner, _| json!([inner]));
    let questions = (0..1025).map(|id| (id.to_string(), noul()));
    vec![
        (edited("}}}", ","), "invalid_json", "JSON"),
        (edited("parcel", "\\udc00"), "invalid_json", "JSON"),
        (edited("\"type\"", "\"type\":\"noul\",\"type\""), "invalid_request", "duplicate"),
        (
            choice(json!({"a": "1", "b": "2"})).to_string().replace("\"b\"", "\"a\""),
            "invalid_request",
            "criteria.a",
        ),
        (
            with(good.clone(), "images", json!(["AAAA"])).to_string(),
            "unsupported",
            "judge-multimodal",
        ),
        invalid(json!({"request_id": "r", "questions": {"q": noul()}}), "state"),
        invalid(json!({"request_id": "r", "state": 1}), "questions"),
        invalid(with(good.clone(), "questions", json!({})), "questions"),
        invalid(with(good.clone(), "questions", json!({"": noul()})), "empty"),
        invalid(asking(json!({"type": "yes_no", "instructions": "Late?"})), "questions.q.type"),
        invalid(asking(with(noul(), "criterea", json!({}))), "criterea"),
        invalid(asking(json!({"type": "noul"})), "instructions"),
        invalid(choice(json!({})), "questions.q.criteria"),
        invalid(score(json!([])), "questions.q.criteria"),
        invalid(score(json!([null, "late"])), "questions.q.criteria.0"),
        invalid(score(json!({"0": "no", "1": "yes"})), "array"),
        too_much(request("r", nested), "100"),
        too_much(request("r", "x".repeat((4 << 20) + 1)), "4 MiB"),
        too_much(with(good.clone(), "padding", "x".repeat(32 << 20).into()), "32 MiB"),
        too_much(with(good.clone(), "questions", Value::Object(questions.collect())), "1024"),
        too_much(score((0..4097).map(|level| level.to_string()).collect()), "4096"),
    ]
}

#[test]
fn a_bad_line_gets_its_code_place_and_id_and_spares_the_next() {
    let (cases, good) = (bad_lines(), request("good", "It came."));
    let input: String = cases.iter().map(|(line, ..)| format!("{line}\n{good}\n")).collect();
    let responses = Run::expect(judge().write_stdin(input.clone()), 1).lines();
    assert_eq!(responses.len(), cases.len() * 2);
    for (index, ((_, code, part), pair)) in cases.iter().zip(responses.chunks(2)).enumerate() {
        assert_eq!(keys(&pair[0]), ["request_id", "error"], "{}", pair[0]);
        assert_eq!(
            (&pair[0]["request_id"], &pair[0]["error"]["code"]),
            (&json!("r"), &json!(code))
        );
        let message = pair[0]["error"]["message"].as_str().unwrap();
        assert!(message.starts_with(&format!("line {}: ", index * 2 + 1)), "{message}");
        assert_contains(message, part);
        assert_answers(&good, &pair[1]);
        assert_close(&pair[1], &responses[1]);
    }
    let errors: Vec<_> = responses.into_iter().step_by(2).collect();
    assert_eq!(Run::expect(jet().arg("validate").write_stdin(input), 1).lines(), errors);
}

#[test]
fn a_prompt_past_the_context_fails_alone_and_names_the_flag() {
    for (words, need) in [(600, "need 3"), (600_000, "need far more than 512")] {
        let input = to_lines([request(1, "word ".repeat(words)), request(2, "short")]);
        let responses =
            Run::expect(judge().args(["--context-size", "512"]).write_stdin(input), 1).lines();
        assert_eq!(responses[0]["error"]["code"], "context_overflow");
        assert_eq!(responses[0]["request_id"], 1);
        let message = responses[0]["error"]["message"].as_str().unwrap();
        assert!(message.starts_with("line 1: ") && message.contains("--context-size"), "{message}");
        assert_contains(message, need);
        assert_answers(&request(2, "short"), &responses[1]);
    }
}

fn fixture(name: &str) -> String {
    let path = repository().join(format!("tests/fixtures/requests/{name}.jsonl"));
    let lines = std::fs::read_to_string(path).unwrap();
    assert!(!lines.is_empty(), "{name} has no lines");
    lines
}

#[test]
fn awkwardly_written_lines_are_answered() {
    assert_all_answered(&fixture("answered"));
}

#[test]
fn refused_lines_get_the_code_that_names_their_file() {
    for code in ["invalid_json", "invalid_request", "limit_exceeded", "unsupported"] {
        let input = fixture(&format!("refused/{code}"));
        let responses = Run::expect(judge().write_stdin(input.clone()), 1).lines();
        assert_eq!(responses.len(), input.lines().count(), "{code}");
        for (line, response) in input.lines().zip(responses) {
            assert_eq!(response["error"]["code"], code, "{line}\n{response}");
            let opening = format!("{{\"request_id\":{}", response["request_id"]);
            assert!(line.starts_with(&opening), "{line}\n{response}");
        }
    }
}

#[test]
#[ignore = "needs the folder ../shared"]
fn the_shared_cases_behave_as_their_files_are_named() {
    let cases = shared_dir().join("cases");
    let read = |name| std::fs::read_to_string(cases.join(name)).unwrap();
    assert_all_answered(&read("answered.jsonl"));
    let refused = read("refused.jsonl");
    let responses = Run::expect(judge().write_stdin(refused.clone()), 1).lines();
    assert_eq!(responses.len(), refused.lines().count());
    assert!(responses.iter().all(|response| response["error"]["code"].is_string()));
}

#[test]
fn a_real_model_follows_the_state() {
    let colours = json!({"type": "choice", "instructions": "What colour is the door?", "criteria": {"red": null, "green": null}});
    let about =
        |colour| with(asking(colours.clone()), "state", format!("The door is {colour}.").into());
    let mut command = jet_with_model("judge", &real_model("smollm2-135m:f16").model);
    // Asked for JSON, a model this small copies the first option whatever the state says.
    command.args(["--template", "classic"]);
    let run = Run::expect(command.write_stdin(to_lines(["green", "red"].map(about))), 0);
    let chosen: Value =
        run.lines().iter().map(|line| line["answers"]["q"]["choice"].clone()).collect();
    assert_eq!(chosen, json!(["green", "red"]));
    assert_quiet(&run);
}
