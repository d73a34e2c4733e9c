//! `jet serve`, on a free loopback port.

mod access;
mod bodies;
pub mod client;
#[cfg(feature = "vision")]
mod images;
mod queue;
mod remote;

use serde_json::{Value, json};

use crate::fixtures::{assert_close, judge, to_lines};
use crate::support::{Run, assert_contains, jet_with_model, json_lines};
use client::Server;

fn request(state: &str) -> Value {
    json!({"model": "jev-latest", "request_id": state, "state": state, "questions": {
        "down": {"type": "noul", "instructions": "Is it down?"},
        "team": {"type": "choice", "instructions": "Who?", "criteria": {"ops": null, "sales": null}},
        "impact": {"type": "score", "instructions": "How bad?", "criteria": ["low", "high"]},
    }})
}

/// What `jet judge` answers to [`request`] for each state.
fn judged(states: &[&str]) -> Vec<Value> {
    let input = to_lines(states.iter().map(|state| request(state)));
    Run::expect(judge().write_stdin(input), 0).lines()
}

#[test]
fn answers_as_judge_does_and_numbers_each_response() {
    let server = Server::start(&[]);
    let replies = ["a", "b"].map(|state| server.post(&request(state)));
    for (reply, expected) in replies.iter().zip(judged(&["a", "b"])) {
        assert_close(reply.ok(), &expected);
        assert_eq!(reply.header("content-type"), Some("application/json"));
    }
    let ids = replies.each_ref().map(|reply| reply.header("x-typesafe-request-id").unwrap());
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn answers_from_a_learned_profile() {
    let (folder, _) =
        crate::training_rows::learned(&jet_testkit::tiny_model(jet_testkit::Tiny::Llama));
    let server = Server::start(&["--profile", folder.path("profile.json").to_str().unwrap()]);
    let expected = folder.run(judge(), "-i new.jsonl --profile profile.json", 0).lines();
    for (request, expected) in json_lines(&folder.read("new.jsonl")).iter().zip(expected) {
        assert_close(server.post(request).ok(), &expected);
    }
}

#[test]
fn answers_a_score_with_a_single_level() {
    let questions = json!({"q": crate::single_level::question()});
    let reply = Server::start(&[]).post(&json!({"state": "a", "questions": questions}));
    crate::single_level::assert_is_certain(&reply.ok()["answers"]["q"]);
}

#[test]
fn lists_its_model_and_names_its_routes() {
    let server = Server::start(&["--model-id", "ours"]);
    assert_eq!(server.get("/v1/models", &[]).ok()["models"][0]["name"], "ours");
    assert_eq!(server.get("/health", &[]).ok()["status"], "ok");
    assert_contains(server.get("/v1/chat", &[]).refusal(404), "POST /v1/systemone");
    let wrong_method = server.get("/v1/systemone", &[]);
    assert_contains(wrong_method.refusal(405), "POST /v1/systemone");
    assert_eq!(wrong_method.header("allow"), Some("POST"));
}

#[test]
fn an_invalid_request_gets_its_field_and_its_id() {
    let server = Server::start(&["--context-size", "512"]);
    let mut invalid = request("a");
    invalid["questions"]["team"]["criteria"] = json!({});
    let reply = server.post(&invalid);
    assert_contains(reply.refusal(422), "questions.team.criteria");
    assert_eq!(reply.json["detail"][0]["loc"], json!(["body", "questions", "team", "criteria"]));
    assert_eq!(reply.json["error"]["code"], "invalid_request");
    assert_eq!(reply.json["request_id"], "a");

    let no_state = json!({"questions": request("a")["questions"], "images": []});
    assert_contains(server.post(&no_state).refusal(422), "state");

    let reply = server.post(&request(&"word ".repeat(600)));
    assert_contains(reply.refusal(413), "--context-size");
    assert_eq!(reply.json["detail"]["error_type"], "context_overflow");
    server.post(&request("a")).ok();
}

#[test]
fn an_image_in_a_chat_message_is_never_read_as_text() {
    let server = Server::start(&[]);
    for (state, path) in crate::chat_images::states_with_images() {
        // llama.cpp's form is taken as an image, which this model cannot see.
        let is_taken = state.to_string().contains(r#""image_url":{"url":"data:"#)
            && (state.is_array() || state.get("messages").is_some());
        let reply = server.post(&crate::fixtures::request("r", state));
        assert_contains(reply.refusal(422), if is_taken { "--mmproj-path" } else { &path });
    }
}

#[test]
fn a_taken_port_is_reported_before_the_model_is_looked_for() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let run = Run::expect(jet_with_model("serve", "no.gguf".as_ref()).args(["--port", &port]), 2);
    assert_contains(&run.stderr, &format!("cannot listen on 127.0.0.1:{port}"));
}
