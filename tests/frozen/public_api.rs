//! A program that uses the whole public API. Later releases must build and pass it as it stands,
//! so add to it and change nothing.

use std::path::PathBuf;

use jet_engine::{
    Answer, Backend, Engine, EngineConfig, Error, ErrorCode, Execution, Explanation, Image,
    KvCacheType, Progress, Provenance, Question, QuestionKind, Request, Response, ScoredCandidate,
    Scoring, Stats, Thinking, Thought, ThoughtEnd, Usage,
};
use jet_testkit::{TinyModel, tiny_vision_pair};
use serde_json::{Value, json};

fn request() -> Request {
    Request::new(json!({"note": "late"}))
        .request_id(7)
        .question("a", Question::noul("Is it late?"))
        .question("b", Question::noul_with_criteria(Value::Null, "late", "on time"))
        .question("c", Question::choice("What now?", [("wait", "Wait"), ("call", "Call")]))
        .question("d", Question::score("How late?", ["a bit", "very"]))
}

#[test]
fn settings() {
    let constructors = [
        (EngineConfig::default(), Backend::Auto),
        (EngineConfig::auto(), Backend::Auto),
        (EngineConfig::cpu(), Backend::Cpu),
        (EngineConfig::cuda(), Backend::Cuda),
        (EngineConfig::metal(), Backend::Metal),
        (EngineConfig::vulkan(), Backend::Vulkan),
    ];
    for (config, backend) in constructors {
        assert_eq!(config.backend, backend);
        assert!(Backend::NAMES.contains(&backend.to_string().as_str()));
    }
    assert_eq!("q8_0".parse(), Ok(KvCacheType::Q8_0));
    assert_eq!("f16".parse(), Ok(KvCacheType::F16));
    assert_eq!("batched".parse(), Ok(Execution::Batched));
    assert_eq!(
        ["disabled", "auto"].map(|name| name.parse()),
        [Ok(Thinking::Disabled), Ok(Thinking::Auto)]
    );
    assert_eq!(
        ["mean", "constrained"].map(|name| name.parse()),
        [Ok(Scoring::Mean), Ok(Scoring::Constrained)]
    );

    let config = EngineConfig::auto()
        .model("smollm2-135m")
        .model_path("model.gguf")
        .mmproj_path("projector.gguf")
        .model_id("mine")
        .backend(Backend::Cpu)
        .gpu_layers(1)
        .cpu_moe_layers(2)
        .threads(3)
        .use_mmap(false)
        .kv_cache_type(KvCacheType::Q8_0)
        .context_size(4)
        .max_sequences(5)
        .micro_batch(6)
        .max_output_rows(7)
        .execution(Execution::Reference)
        .scoring(Scoring::Sum)
        .template("unlisted")
        .calibration("no-such-profile.json")
        .explain(true)
        .thinking(Thinking::Required)
        .thinking_tokens(8)
        .seed(9)
        .vision(true)
        .max_images(10)
        .max_image_bytes(11)
        .max_image_pixels(12)
        .image_max_tokens(13)
        .on_progress(|Progress { task, done, total, .. }| {
            drop::<(String, u64, Option<u64>)>((task, done, total))
        });
    let c = config.clone();
    let paths: [Option<PathBuf>; 3] = [c.model_path, c.mmproj_path, c.calibration];
    assert!(paths.iter().all(Option::is_some));
    assert_eq!(
        (c.model, c.model_id, c.template),
        ("smollm2-135m".into(), Some("mine".into()), Some("unlisted".into()))
    );
    assert_eq!((c.gpu_layers, c.cpu_moe_layers), (Some(1u32), 2u32));
    let sizes = [
        c.threads,
        c.context_size,
        c.max_sequences,
        c.micro_batch,
        c.max_output_rows,
        c.image_max_tokens,
    ];
    assert_eq!(sizes, [3usize, 4, 5, 6, 7, 13].map(Some));
    assert_eq!([c.thinking_tokens, c.max_images], [8usize, 10]);
    assert_eq!([c.seed, c.max_image_bytes, c.max_image_pixels], [9u64, 11, 12]);
    assert_eq!([c.use_mmap, c.explain, c.vision], [false, true, true]);
    assert_eq!((c.kv_cache_type, c.execution), (KvCacheType::Q8_0, Execution::Reference));
    assert_eq!((c.scoring, c.thinking), (Some(Scoring::Sum), Thinking::Required));
    assert_eq!(Engine::load(config).unwrap_err().code(), ErrorCode::InvalidConfig);
}

#[test]
fn requests_and_errors() {
    let Request { state, questions, request_id, .. } = request();
    assert_eq!((&state["note"], request_id), (&json!("late"), Some(json!(7))));
    let kinds: Vec<_> = questions.values().map(Question::kind).collect();
    assert_eq!(kinds[1..], [QuestionKind::Noul, QuestionKind::Choice, QuestionKind::Score]);
    for question in questions.values() {
        let (instructions, candidates) = match question {
            Question::Noul { instructions, when_true, when_false, .. } => {
                (instructions, [when_true, when_false].len())
            }
            Question::Choice { instructions, options, .. } => (instructions, options.len()),
            Question::Score { instructions, levels, .. } => (instructions, levels.len()),
            _ => unreachable!(),
        };
        assert_eq!((question.instructions(), question.keys().len()), (instructions, candidates));
    }

    assert_eq!(Request::from_json("{").unwrap_err().code(), ErrorCode::InvalidJson);
    let error = Error::new(ErrorCode::InvalidImage, "cut off");
    assert_eq!(error.message(), "cut off");
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert_eq!(boxed.to_string(), "cut off");
    let codes = [
        ErrorCode::LimitExceeded,
        ErrorCode::ContextOverflow,
        ErrorCode::Unsupported,
        ErrorCode::InferenceFailed,
        ErrorCode::ModelUnavailable,
    ];
    let names = [
        "limit_exceeded",
        "context_overflow",
        "unsupported",
        "inference_failed",
        "model_unavailable",
    ];
    assert_eq!(json!(codes), json!(names));
}

#[test]
fn decisions() {
    let model = TinyModel::successors(&[("\n", "x"), ("x", "</think>")]).build();
    let config = EngineConfig::cpu().model_path(model).model_id("tiny").threads(1);
    let engine = Engine::load(config.explain(true).thinking(Thinking::Auto)).unwrap();
    let mut engine = std::thread::spawn(move || engine).join().unwrap();
    assert_eq!((engine.model_id(), engine.takes_images()), ("tiny", false));

    let response = engine.decide(&request()).unwrap();
    assert_eq!(serde_json::from_value::<Response>(json!(response)).unwrap(), response);
    let Response { request_id, model, answers, usage, explain, .. } = response;
    assert_eq!((request_id, model.as_str()), (Some(json!(7)), "tiny"));
    let Usage { input_tokens, output_tokens, text_input_tokens, image_input_tokens, .. } = usage;
    assert_eq!((output_tokens, text_input_tokens, image_input_tokens), (4u64, None, None));
    let Provenance { model_sha256, scoring, .. } = explain.unwrap();
    assert_eq!((model_sha256.len(), scoring), (64, Scoring::Mean));
    for answer in answers.values() {
        let (first, explain): (f64, &Option<Explanation>) = match answer {
            Answer::Noul { noul, explain, .. } => (*noul, explain),
            Answer::Choice { choice, probabilities, confidence, explain, .. } => {
                assert!(probabilities[choice] >= 0.5 && (0.0..=1.0).contains(confidence));
                (probabilities["wait"], explain)
            }
            Answer::Score { score, legend, probabilities, confidence, explain, .. } => {
                assert_eq!((*score, &legend["1"]), (probabilities["1"], &json!("very")));
                assert!((0.0..=1.0).contains(confidence));
                (probabilities["0"], explain)
            }
            _ => unreachable!(),
        };
        assert_eq!((answer.weights()[0], answer.explanation()), (first, explain.as_ref()));
        let Explanation { prompt, prompt_tokens, candidates, thinking, .. } =
            explain.clone().unwrap();
        let ScoredCandidate { key, text, tokens, logprobs, score, .. } = &candidates[0];
        assert!(prompt.contains("late") && !key.is_empty() && !text.is_empty() && *score <= 0.0);
        assert!(tokens.len() == logprobs.len() && (prompt_tokens.len() as u64) < input_tokens);
        let Thought { text, tokens, end, .. } = thinking.unwrap();
        assert_eq!((text.as_str(), tokens.len(), end), ("x", 1, ThoughtEnd::Marker));
    }
    assert_eq!(
        json!([ThoughtEnd::EndOfTurn, ThoughtEnd::Budget]),
        json!(["end_of_turn", "budget"])
    );

    let batch =
        engine.decide_batch(&[Request::new("none"), request(), Request::new("none"), request()]);
    let codes: Vec<_> = batch.iter().map(|result| result.as_ref().err().map(Error::code)).collect();
    assert_eq!(
        codes,
        [Some(ErrorCode::InvalidRequest), None, Some(ErrorCode::InvalidRequest), None]
    );
    let Stats { decisions, tokens_evaluated, tokens_reused, images_encoded, .. } = engine.stats();
    assert!(decisions == 12 && tokens_evaluated > 0 && tokens_reused > 0 && images_encoded == 0);
    let Stats { load_seconds, scoring_seconds, model_seconds, .. } = engine.stats();
    assert!(load_seconds > 0.0 && model_seconds <= scoring_seconds);
}

#[test]
fn images() {
    let image =
        Image::new(include_bytes!("pixel.png").as_slice()).id("dot").media_type("image/png");
    let Image { bytes, id, media_type, .. } = &image;
    assert!(!bytes.is_empty() && id.is_some() && media_type.is_some());
    let (model, projector) = tiny_vision_pair();
    let loaded =
        Engine::load(EngineConfig::cpu().model_path(model).mmproj_path(projector).threads(1));
    if cfg!(feature = "vision") {
        let usage = loaded.unwrap().decide_multimodal(&request(), &[image]).unwrap().usage;
        assert!(usage.image_input_tokens > Some(0));
    } else {
        assert_eq!(loaded.unwrap_err().code(), ErrorCode::Unsupported);
    }
}

#[test]
fn debiasing_and_thinking_when_unsure() {
    assert_eq!("unsure".parse(), Ok(Thinking::Unsure));
    let model = TinyModel::successors(&[("\n", "x"), ("x", "</think>")]).build();
    let config = EngineConfig::cpu().model_path(model).threads(1).explain(true);
    let config = config.debias(true).thinking(Thinking::Unsure).thinking_below(0.0);
    assert_eq!((config.debias, config.thinking_below), (true, Some(0.0f64)));
    let response = Engine::load(config).unwrap().decide(&request()).unwrap();
    let prior = |id: &str| response.answers[id].explanation().unwrap().candidates[0].prior;
    assert!(prior("c").is_some_and(|prior: f64| prior <= 0.0) && prior("a").is_none());
    assert!(response.usage.output_tokens == 0 && response.explain.unwrap().debias);
}
