//! What a Rust caller is told.

use jet_engine::{Backend, Engine, EngineConfig, Image, Question, Request, Thinking};
use jet_testkit::{Tiny, tiny_model};
use serde_json::json;

fn tiny() -> EngineConfig {
    EngineConfig::cpu().model_path(tiny_model(Tiny::Llama)).threads(1)
}

#[test]
fn a_wrong_setting_is_named_as_its_field() {
    let absent = if cfg!(feature = "cuda") { Backend::Metal } else { Backend::Cuda };
    for (config, field) in [
        (tiny().threads(0), "threads"),
        (tiny().max_sequences(1), "max_sequences"),
        (tiny().thinking_below(2.0), "thinking_below"),
        (tiny().template("no such"), "template"),
        (tiny().thinking(Thinking::Required), "thinking"),
        (tiny().backend(absent), "backend"),
    ] {
        let error = Engine::load(config).unwrap_err();
        assert_eq!(error.setting(), Some(field));
        assert!(error.message().contains(field) && !error.message().contains("--"), "{error}");
    }
}

#[test]
fn a_refused_request_has_its_field_its_limit_and_the_setting_that_would_help() {
    let mut engine = Engine::load(tiny().context_size(300)).unwrap();
    let ask = |state: &str, question| Request::new(state).question("a.b", question);
    let too_many = Question::score("How?", vec!["x"; 5000]);
    let late = Question::noul("Late?");
    for (request, images, expected) in [
        (ask("", too_many), 0, json!([["questions", "a.b", "criteria"], 4096, null])),
        (
            ask(&"so ".repeat(400), late.clone()),
            0,
            json!([["questions", "a.b"], 300, "context_size"]),
        ),
        (ask("", late), 1, json!([["images"], null, "mmproj_path"])),
    ] {
        let error = engine.decide_multimodal(&request, &vec![Image::new([0]); images]).unwrap_err();
        assert_eq!(json!([error.field(), error.limit(), error.setting()]), expected);
        assert!(!error.message().contains("--"), "{error}");
    }
}
