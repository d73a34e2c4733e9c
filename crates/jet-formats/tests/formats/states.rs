//! Rows as states: which columns the model sees, and labels.

use jet_core::ErrorCode;
use jet_core::wire::Mode;
use jet_formats::InputFormat::{Csv, Json, Jsonl, Lines};
use jet_formats::{Columns, InputFormat, ReadOptions, Rows};
use serde_json::{Value, json};

use crate::support::*;

fn choosing(format: InputFormat, state: &[&str], labels: &[&str]) -> ReadOptions {
    let state = state.iter().map(|&name| name.to_owned()).collect();
    let labels = labels.iter().map(|label| label.parse().unwrap()).collect();
    ReadOptions { columns: Columns { state, labels, ..Columns::default() }, ..as_states(format) }
}

/// The first row's id, state and labels.
fn first(input: &str, options: ReadOptions) -> Value {
    let envelope = read(input.as_bytes(), options).remove(0).content.unwrap();
    json!([envelope.request.request_id, envelope.request.state, envelope.expected])
}

#[test]
fn labels_and_ids_never_reach_the_state() {
    let wanted = json!(["r1", {"from": "x", "text": "hi"}, {"team": "ops", "spam": true}]);
    let table = "Request ID,from,gold,text,Spam,spam\nr1,x,ops,hi,yes,yes\n";
    assert_eq!(first(table, choosing(Csv, &[], &["team=gold"])), wanted);
    let line =
        r#"{"request_id":"r1","from":"x","gold":"ops","text":"hi","expected":{"spam":true}}"#;
    assert_eq!(first(line, choosing(Jsonl, &[], &["team=gold"])), wanted);
}

#[test]
fn a_column_chosen_for_the_state_is_no_label() {
    assert_eq!(first("team,x\nops,1\n", choosing(Csv, &["team"], &[])), json!([null, "ops", null]));
    let both = refusal("gold,x\nops,1\n", choosing(Csv, &["1"], &["team=gold"]));
    assert!(both.contains("must not see"), "{both}");
}

#[test]
fn a_row_that_is_all_labels_is_not_judged_as_empty() {
    let rows = read(&br#"{"request_id":7,"team":"Awful"}"#[..], as_states(Jsonl));
    assert!(message(&rows[0]).contains("`state_columns`"));
    assert_eq!(rows[0].content.as_ref().unwrap_err().request_id, Some(json!(7)));
}

#[test]
fn a_wrong_choice_of_columns_lists_what_there_is() {
    let cases = [
        (choosing(Csv, &["txet"], &[]), r#"no "txet" among "text", "gold""#),
        (choosing(Csv, &[], &["team=3"]), r#"no "3" among"#),
        (choosing(Csv, &[], &["gold"]), r#"the questions are "spam", "team""#),
        (choosing(Csv, &[], &["team=gold", "spam=text"]), "no column is left"),
        (choosing(Lines, &["text"], &[]), "no columns"),
        (ReadOptions { format: Csv, ..as_requests() }, "`questions"),
    ];
    for (options, wanted) in cases {
        let message = refusal("text,gold\nhi,ops\n", options);
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn any_json_value_is_a_state() {
    let lines = "[{\"a\":1}]\n\"text\"\n7\n{\"a\":1}\nwords\n{\"state\":\"inner\"}\n";
    assert_eq!(
        states(lines, as_states(Jsonl)),
        json!([[{"a": 1}], "text", 7, {"a": 1}, "!", "inner"])
    );
    assert_eq!(states(r#"["a,]", 7, {"a":1}]"#, as_states(Json)), json!(["a,]", 7, {"a": 1}]));
    assert_eq!(states("{\"a\":1}\n{\"b\":2}", choosing(Jsonl, &["a"], &[])), json!([1, "!"]));
    assert_eq!(states(request("own").to_string(), as_states(Jsonl)), json!(["!"]));
}

#[test]
fn states_have_the_limits_of_requests() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for line in [nested(101), nested(5000), format!("\"{}\"", "x".repeat(5 << 20))] {
        let rejected = read(line.as_bytes(), as_states(Jsonl)).remove(0).content.unwrap_err();
        assert_eq!(rejected.error.code(), ErrorCode::LimitExceeded);
    }
}

#[test]
fn each_line_of_text_is_a_state() {
    for bytes in saved_forms("a \"b\", c\n\n  \n{café}\n") {
        assert_eq!(states(bytes, as_states(Lines)), json!(["a \"b\", c", "{café}"]));
    }
    assert_eq!(states(b"caf\xE9", as_states(Lines)), json!(["café"]));
    let short = ReadOptions { max_line_bytes: 3, ..as_states(Lines) };
    assert_eq!(states("abcd\nabc", short), json!(["!", "abc"]));
    let mut rows = Rows::open(OpenStream(b"a\n", 0), as_states(Lines)).unwrap();
    assert_eq!(state(&rows.next().unwrap().unwrap()), "a");
}

#[test]
fn a_column_of_images_holds_paths() {
    let options = ReadOptions { mode: Mode::Multimodal, ..as_states(Csv) };
    let envelope = read(&b"images,text\na.png,hi\n"[..], options).remove(0).content.unwrap();
    assert_eq!(envelope.images, [json!({"source": {"type": "path", "path": "a.png"}})]);
    assert_eq!(envelope.request.state, "hi");
}

#[test]
fn rows_of_nothing_but_images_are_announced_as_such() {
    for (format, input) in [(Csv, "images\na.png\n"), (Jsonl, r#"{"images": ["a.png"]}"#)] {
        let options = ReadOptions { mode: Mode::Multimodal, ..as_states(format) };
        let notes = said(|| drop(read(input.as_bytes(), options)));
        assert!(notes.contains("sees only the images"), "{notes}");
    }
}

#[test]
fn a_questions_file_may_be_saved_in_any_form() {
    for bytes in saved_forms(&format!("{:#}\n", request("unused")["questions"])) {
        assert_eq!(jet_formats::read_questions(&bytes[..]).unwrap().len(), 1);
    }
}
