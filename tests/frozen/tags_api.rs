//! A program that uses tags, windows and debiasing. Later releases must build and pass it as it
//! stands, so add to it and change nothing.

use jet_engine::{Answer, Engine, EngineConfig, Question, QuestionKind, Request, Response};
use jet_testkit::{Tiny, tiny_model};

#[test]
fn tags_in_windows() {
    let config = EngineConfig::cpu().model_path(tiny_model(Tiny::Llama)).threads(1);
    let config = config.windows(32).debias(true).explain(true);
    assert_eq!(config.windows, Some(32));
    let question =
        Question::tags("What is wrong?", [("late", "It is late"), ("cold", "It is cold")]);
    assert_eq!(question.kind(), QuestionKind::Tags);
    assert!(matches!(&question, Question::Tags { options, .. } if options.len() == 2));
    let text = "The soup came late. ".repeat(20);
    let request = Request::new(text.as_str())
        .question("wrong", question)
        .question("late", Question::noul("Late?"));

    let response: Response = Engine::load(config).unwrap().decide(&request).unwrap();
    let Answer::Tags { tags, probabilities, span, spans, explain, .. } = &response.answers["wrong"]
    else {
        panic!("{response:?}");
    };
    assert_eq!(tags.contains(&"late".to_owned()), probabilities["late"] >= 0.5);
    assert!(spans.as_ref().unwrap().values().any(|it| Some(*it) == *span));
    assert!(explain.as_ref().unwrap()["cold"].prompt.contains("It is cold"));
    let [start, end]: [usize; 2] = response.answers["late"].span().unwrap();
    assert!(start < end && end - start < text.len() && response.span_field.is_none());
    let json = serde_json::to_string(&response).unwrap();
    assert_eq!(serde_json::from_str::<Response>(&json).unwrap(), response);
}
