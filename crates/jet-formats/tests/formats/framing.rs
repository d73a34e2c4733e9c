use std::io::{self, Read};

use jet_core::ErrorCode;
use jet_formats::{InputFormat, ReadOptions, Rows};
use proptest::prelude::*;
use serde_json::{Value, json};
use strum::VariantNames;

use crate::support::*;

/// Text that looks like the structure around it.
fn awkward_text() -> impl Strategy<Value = String> {
    r#"[a{}\[\]",:\\\n\r é😀]{0,12}"#
}

fn layouts(requests: &[Value]) -> [String; 7] {
    let each = |show: fn(&Value) -> String, joint| {
        requests.iter().map(show).collect::<Vec<_>>().join(joint)
    };
    [
        each(Value::to_string, "\n") + "\n",
        format!("\n \n{}\n\n", each(|request| format!(" {request}\t"), "\n\n")),
        each(|request| format!("{request:#}"), "\n"),
        each(|request| request.to_string().replace(",\"questions", ",\n  \"questions"), "\n"),
        json!(requests).to_string(),
        format!("{:#}\n", json!(requests)),
        format!("[\n{}\n]\n", each(Value::to_string, ",\n")),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_layout_and_encoding_gives_the_same_requests(
        texts in prop::collection::vec(awkward_text(), 1..4),
        step in 1_usize..40,
    ) {
        let wanted: Vec<Value> = texts.iter().map(|text| json!([{"text": text}])).collect();
        let requests: Vec<_> = wanted.iter().cloned().map(request).collect();
        for layout in layouts(&requests) {
            for bytes in saved_forms(&layout) {
                let rows = read(Trickle(&bytes, step), as_requests());
                prop_assert_eq!(&rows.iter().map(state).collect::<Vec<_>>(), &wanted, "{}", layout);
            }
        }
    }

    #[test]
    fn a_line_cut_anywhere_fails_alone(text in awkward_text(), cut: prop::sample::Index, place in 0..3_usize) {
        let whole = request(text.as_str()).to_string().into_bytes();
        let mut lines = [&whole[..]; 3];
        lines[place] = &whole[..1 + cut.index(whole.len() - 1)];
        let rows = read(&lines.join(&b'\n')[..], as_requests());
        let found: Vec<_> = rows.iter().map(|row| (row.line, row.content.is_ok())).collect();
        prop_assert_eq!(found, [0, 1, 2].map(|index| (index as u64 + 1, index != place)));
    }

    #[test]
    fn no_bytes_make_a_reader_panic_or_depend_on_how_they_arrive(
        bytes in prop::collection::vec(prop::sample::select(&b"{}[]\",;\t\\\n\r :a1\0\xFF\xFE\xEF\xBB\xBF"[..]), 0..60),
        max_line_bytes in 1_usize..70,
    ) {
        let formats = InputFormat::VARIANTS.iter().map(|name| as_states(name.parse().unwrap()));
        for options in formats.chain([as_requests()]) {
            let [slow, fast] = [1, 99].map(|step| {
                Rows::open(Trickle(&bytes, step), ReadOptions { max_line_bytes, ..options.clone() })
                    .and_then(Iterator::collect::<io::Result<Vec<_>>>)
                    .map_err(|error| error.to_string())
            });
            prop_assert_eq!(slow, fast);
        }
    }
}

#[test]
fn every_kind_of_bad_line_gets_one_error_first_or_later() {
    let good = request("ok").to_string();
    let bad_lines: [&[u8]; 10] = [
        b"42",
        b"[]",
        b"[1, 2]",
        b"\"text\"",
        b"{",
        b"}",
        b"{nope",
        b"plain words",
        b"\xFF\xC3",
        b"{\"state\": \"caf\xE9\"}",
    ];
    for bad in bad_lines {
        let input = [bad, good.as_bytes(), bad, b"null", good.as_bytes()].join(&b'\n');
        let shown = String::from_utf8_lossy(bad);
        assert_eq!(states(input, as_requests()), json!(["!", "ok", "!", "!", "ok"]), "{shown}");
    }
}

#[test]
fn a_line_on_an_open_stream_is_answered_without_waiting() {
    let good = request("ok");
    for sent in [format!("{good}\n"), format!("{good}\r"), format!("{good:#}"), format!("[{good}")]
    {
        let mut rows = Rows::open(OpenStream(sent.as_bytes(), 0), as_requests()).unwrap();
        assert_eq!(state(&rows.next().unwrap().unwrap()), "ok", "{sent}");
    }
    let sent = format!("{good}\n{{\"state\":\n7\n");
    let rows = Rows::open(OpenStream(sent.as_bytes(), 0), as_requests()).unwrap();
    assert_eq!(
        rows.take(3).map(|row| state(&row.unwrap())).collect::<Value>(),
        json!(["ok", "!", "!"])
    );
}

#[test]
fn an_unfinished_first_line_is_answered_once_its_writer_goes_quiet() {
    for sent in ["{\"state\":\n", "{\n", "[]\n"] {
        let mut rows = Rows::open(OpenStream(sent.as_bytes(), 1), as_requests()).unwrap();
        assert!(message(&rows.next().unwrap().unwrap()).starts_with("line 1: "), "{sent}");
    }
}

#[test]
fn a_broken_pretty_request_fails_once_and_spares_the_next() {
    let pretty = format!("{:#}", request("ok"));
    let cut = &pretty[..pretty.find("\"type\"").unwrap()];
    for broken in [cut, &pretty.replace("ok\"", "ok"), &pretty.replace(',', "")] {
        assert_eq!(states(format!("{broken}\n{pretty}"), as_requests()), json!(["!", "ok"]));
        let list = format!("[\n{broken},\n{pretty}\n]");
        assert_eq!(states(list, as_requests()), json!(["!", "ok"]));
    }
}

#[test]
fn an_array_that_is_cut_off_says_so_once() {
    let good = request("ok");
    assert_eq!(states("[ ]\n", as_requests()), json!([]));
    assert_eq!(states(format!("[{good},"), as_requests()), json!(["ok", "!"]));
    assert_eq!(states(format!("[{good},{{\"sta"), as_requests()), json!(["ok", "!"]));
}

#[test]
fn the_line_limit_is_exact_and_keeps_the_id() {
    let line = format!("{{\"request_id\":7,{}", &request("ok").to_string()[1..]);
    let input = format!("{line}\r\n{}\n{line}", line.replace("ok", "ok!"));
    let rows = read(input.as_bytes(), ReadOptions { max_line_bytes: line.len(), ..as_requests() });
    assert_eq!(rows.iter().map(state).collect::<Value>(), json!(["ok", "!", "ok"]));
    let rejected = rows[1].content.as_ref().unwrap_err();
    assert_eq!(
        (rejected.error.code(), &rejected.request_id),
        (ErrorCode::LimitExceeded, &Some(7.into()))
    );
}

#[test]
fn an_endless_array_on_one_line_is_streamed() {
    let element = format!("{},", request("ok"));
    let many = element.repeat(2000);
    let options = ReadOptions { max_line_bytes: element.len(), ..as_requests() };
    let rows = Rows::open(b"[".chain(OpenStream(many.as_bytes(), 0)), options).unwrap();
    assert!(rows.take(2000).all(|row| row.unwrap().content.is_ok()));
}

#[test]
fn joined_files_may_each_have_a_mark() {
    let file = format!("\u{FEFF}{}\n", request("ok"));
    assert_eq!(states(file.repeat(2), as_requests()), json!(["ok", "ok"]));
}

#[test]
fn json_that_is_not_indented_is_read_like_any_other() {
    let rows = json!([{"text": "a", "from": {"name": "Ann"}, "tags": [{"b": 1}]}, {"text": "c"}]);
    let flat: Vec<_> = format!("{rows:#}").lines().map(|line| line.trim().to_owned()).collect();
    for format in [InputFormat::Json, InputFormat::Jsonl] {
        assert_eq!(states(flat.join("\n"), as_states(format)), rows);
    }
}

#[test]
fn json_that_may_not_mean_what_it_says_gets_a_word() {
    let warned = |input: &str| said(|| drop(states(input, as_states(InputFormat::Jsonl))));
    assert!(warned("[{\"a\":1},{\"a\":2}]\n").contains("`input_format"));
    assert_eq!(warned("[1,2]\n[3,4]\n"), "");
    for wrapped in [r#"{"data":[{"a":1},{"a":2}]}"#, r#"{"text":{"0":"a","1":"b"}}"#] {
        assert!(warned(wrapped).contains("one object"), "{wrapped}");
        assert_eq!(warned(&format!("{wrapped}\n{wrapped}\n")), "");
    }
    for repeated in [r#"{"a":1,"a":2}"#, r#"{"b":[{"a":1,"a":2}]}"#] {
        assert!(warned(repeated).contains(r#"line 1: the key "a" is repeated"#), "{repeated}");
    }
    for word in ["NaN", "Infinity", "-Infinity"] {
        let line = format!("{{\"state\": {word}}}");
        for options in [as_requests(), as_states(InputFormat::Jsonl)] {
            let rows = read(line.as_bytes(), options);
            assert!(
                message(&rows[0]).contains(word.trim_start_matches('-')),
                "{}",
                message(&rows[0])
            );
        }
    }
}
