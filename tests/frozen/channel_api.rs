//! A program that uses channels, fingerprints and errors as data. Later releases must build and
//! pass it as it stands, so add to it and change nothing.

use jet_engine::{
    Batching, Canceller, Engine, EngineConfig, Error, ErrorCode, Question, Request, Response,
    Responses, Stats, Submitter, describe_machine, describe_model,
};
use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

fn config() -> EngineConfig {
    EngineConfig::cpu().model_path(tiny_model(Tiny::Llama)).threads(1)
}

fn shareable<T: Send + Sync>(value: T) -> T {
    value
}

#[test]
fn channels() {
    let engine = shareable(Engine::load(config()).unwrap());
    let request = Request::new("late").question("a", Question::noul("Is it late?"));
    for batching in [Batching::eager(), Batching::full()] {
        let batching = batching.max_requests(Batching::MAX_REQUESTS).prepare_ahead(true);
        let (mut submitter, mut responses): (Submitter, Responses) =
            shareable(engine.channel(batching));
        assert!(submitter.wait_for_room());
        submitter.submit(&request);
        submitter.submit_multimodal(&request, &[]);
        submitter.submit_error(Error::new(ErrorCode::InvalidJson, "mine"));
        submitter.flush();
        let results: Vec<Result<Response, Error>> = responses.by_ref().take(3).collect();
        assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, true, false]);
        let canceller: Canceller = shareable(responses.canceller()).clone();
        canceller.cancel();
        drop(shareable(responses.next_async()));
        assert!(responses.next().is_none());
    }
    let Stats { batches, requests_waiting, thoughts, thoughts_cut_short, .. } = engine.stats();
    assert!(batches >= 2 && [requests_waiting, thoughts, thoughts_cut_short] == [0u64; 3]);
}

#[test]
fn errors() {
    let error = Request::from_json(r#"{"state": "", "questions": {"a": 1}}"#).unwrap_err();
    let data: (&[Value], Option<u64>, Option<&'static str>) =
        (error.field(), error.limit(), error.setting());
    assert_eq!(json!(data), json!([["questions", "a"], null, null]));
    assert_eq!(serde_json::from_value::<Error>(json!(error)).unwrap(), error);
}

#[test]
fn descriptions() {
    assert_eq!(EngineConfig::auto().default_model("b").model, "b");
    assert_eq!(EngineConfig::auto().model("a").default_model("b").model, "a");
    let classic: Value = Engine::load(config().template("classic")).unwrap().fingerprint().unwrap();
    let engine = Engine::load(config().continuing(classic.clone())).unwrap();
    assert_eq!((engine.fingerprint().unwrap(), engine.is_debiased()), (classic, false));
    assert_eq!(describe_model(&config()).unwrap()["architecture"], "llama");
    assert!(describe_machine().unwrap()["backends"].as_array().unwrap().contains(&json!("cpu")));
}
