use proptest::prelude::*;
use serde_json::json;

use super::limits::MAX_VALUES;
use super::*;
use crate::ErrorCode;

fn with_question(question: &str) -> String {
    format!(r#"{{"request_id":7,"state":"s","questions":{{"q":{question}}}}}"#)
}

fn nested_state(depth: usize) -> String {
    let state = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    format!(r#"{{"state":{state},"questions":{{"q":{{"type":"noul","instructions":"x"}}}}}}"#)
}

#[test]
fn a_refusal_names_the_field_and_echoes_the_id() {
    for (question, path) in [
        (r#"{"type":"boolean","instructions":"x"}"#, "questions.q.type"),
        (r#"{"instructions":"x"}"#, "questions.q.type"),
        (r#"{"type":"noul","instructions":"x","critera":{}}"#, "questions.q.critera"),
        (r#"{"type":"noul","instructions":" "}"#, "questions.q.instructions"),
        (r#"{"type":"noul","instructions":3}"#, "questions.q.instructions"),
        (r#"{"type":"noul","criteria":{"yes":"x"}}"#, "questions.q.criteria.yes"),
        (r#"{"type":"choice","criteria":["a"]}"#, "questions.q.criteria"),
        (r#"{"type":"choice","criteria":{}}"#, "questions.q.criteria"),
        (
            r#"{"type":"choice","criteria":{"a b":null,"a b":"x"}}"#,
            r#"questions.q.criteria["a b"]"#,
        ),
        (r#"{"type":"score","criteria":[]}"#, "questions.q.criteria"),
        (r#"{"type":"score","criteria":["low",null]}"#, "questions.q.criteria.1"),
        (r#"{"type":"noul","instructions":"x"},"q":{}"#, "questions.q"),
    ] {
        let Rejected { request_id, error } =
            parse(with_question(question).as_bytes(), Mode::Text).unwrap_err();
        assert_eq!((request_id, error.code()), (Some(json!(7)), ErrorCode::InvalidRequest));
        assert!(error.message().starts_with(&format!("{path}: ")), "{error}");
    }
}

#[test]
fn each_limit_admits_its_own_value_and_refuses_the_next() {
    let noul = || Question::noul("x");
    let questions =
        |n: usize| (0..n).fold(Request::new(""), |r, i| r.question(i.to_string(), noul()));
    let levels = |n: usize| Request::new("").question("q", Question::score("x", 0..n));
    let past = |outcome: Result<(), Error>| outcome.err().map(|error| error.code());
    for (extra, expected) in [(0, None), (1, Some(ErrorCode::LimitExceeded))] {
        assert_eq!(past(validate(&questions(MAX_QUESTIONS + extra))), expected);
        assert_eq!(past(validate(&levels(MAX_CANDIDATES + extra))), expected);
        assert_eq!(
            past(Request::from_json(&nested_state(MAX_NESTING - 1 + extra)).map(drop)),
            expected
        );
        // Beside the state there are the instruction and the words `true` and `false`.
        let text = Request::new("a".repeat(MAX_TEXT_BYTES - 10 + extra)).question("q", noul());
        assert_eq!(past(validate(&text)), expected);
    }
    assert_eq!(
        Request::from_json(&nested_state(100_000)).unwrap_err().code(),
        ErrorCode::LimitExceeded
    );
}

#[test]
fn an_id_is_echoed_from_behind_a_field_past_a_limit() {
    let long = format!(r#"{{"state":"{}"}}"#, "x".repeat(MAX_TEXT_BYTES + 1));
    for request in [long, nested_state(100_000)] {
        let line = format!(r#"{},"request_id":"late"}}"#, &request[..request.len() - 1]);
        let Rejected { request_id, error } = parse(line.as_bytes(), Mode::Text).unwrap_err();
        assert_eq!((request_id, error.code()), (Some(json!("late")), ErrorCode::LimitExceeded));
    }
}

#[test]
fn a_part_with_too_many_values_stays_text_and_spares_the_others() {
    for (count, is_folded) in [(MAX_VALUES, false), (MAX_VALUES + 1, true)] {
        let many = json!(vec![1; count]);
        let wanted = if is_folded { json!(many.to_string()) } else { many.clone() };
        let question = json!({"type": "choice", "criteria": {"a": [1], "b": null}});
        let line = json!({"state": many, "questions": {"q": question}}).to_string();
        let (read, whole) = (parse(line.as_bytes(), Mode::Text), Request::from_json(&line));
        let (read, whole) = (read.unwrap().request, whole.unwrap());
        assert!(read.state == wanted && whole.state == many);
        assert_eq!(read.questions, whole.questions);

        let row = parse_state(many.to_string().as_bytes()).unwrap();
        assert!(row.value == wanted && row.is_folded == is_folded);
    }
    let row = json!({"embedding": vec![0.5; MAX_VALUES + 1], "tags": ["a"], "text": "hi"});
    let read = parse_state(row.to_string().as_bytes()).unwrap().value;
    assert!(read["embedding"].is_string());
    assert_eq!((&read["tags"], &read["text"]), (&row["tags"], &row["text"]));
}

#[test]
fn a_numeric_id_comes_back_as_written_or_is_refused() {
    let read = |id: &str| {
        let line = with_question(r#"{"type":"noul","instructions":"x"}"#).replace('7', id);
        parse(line.as_bytes(), Mode::Text)
    };
    for id in ["18446744073709551615", "-9223372036854775808", "1.5"] {
        assert_eq!(read(id).unwrap().request.request_id.unwrap().to_string(), id);
    }
    for id in ["18446744073709551616", "-9223372036854775809"] {
        assert_eq!(read(id).unwrap_err().request_id, None);
    }
}

#[test]
fn a_questions_file_may_be_bare_or_wrapped() {
    let bare = r#"{"questions":{"type":"noul","instructions":"x"}}"#;
    let wrapped = format!(r#"{{"questions":{bare}}}"#);
    let questions = parse_questions(bare.as_bytes()).unwrap();
    assert_eq!(questions["questions"], Question::noul("x"));
    assert_eq!(parse_questions(wrapped.as_bytes()), Ok(questions));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_request_cut_anywhere_is_invalid_json(cut in 0.0..1.0) {
        let line = with_question(r#"{"type":"choice","criteria":{"é":[1.5,true],"b":"\u00e9"}}"#);
        let cut = (cut * line.len() as f64) as usize;
        let rejected = parse(&line.as_bytes()[..cut], Mode::Text).unwrap_err();
        prop_assert_eq!(rejected.error.code(), ErrorCode::InvalidJson);
        if cut > 16 && line.is_char_boundary(cut) {
            prop_assert_eq!(rejected.request_id, Some(json!(7)));
        }
    }
}
