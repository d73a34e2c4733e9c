//! Labels of tags, as people and their tools write them.

use jet_formats::{Columns, InputFormat, ReadOptions};
use serde_json::{Value, json};

use crate::support::{as_states, read, said};

fn options(format: InputFormat) -> ReadOptions {
    let questions = json!({"t": {"type": "tags", "criteria": {"pin": "Their PIN", "bank_fees": null, "a,b": null}}});
    let questions = jet_formats::read_questions(questions.to_string().as_bytes()).unwrap();
    ReadOptions { questions: Some(questions), ..as_states(format) }
}

fn labels(input: &str, options: ReadOptions) -> Vec<Value> {
    let rows = read(input.as_bytes(), options).into_iter();
    rows.map(|row| row.content.unwrap().expected.unwrap_or_default()["t"].take()).collect()
}

#[test]
fn every_usual_spelling_gives_the_same_tags() {
    let both = json!(["pin", "bank_fees"]);
    let cells = [
        "pin;bank_fees",
        " PIN ; Bank fees;",
        "Their PIN, bank-fees",
        "pin|bank_fees",
        "['pin', 'bank_fees']",
        r#"["pin","bank_fees"]"#,
        "{pin,bank_fees}",
        r#"{"choices": ["pin", "bank_fees"]}"#,
    ];
    let others = [
        ("a,b;pin", json!(["a,b", "pin"])),
        ("pin", json!(["pin"])),
        ("None", json!([])),
        ("[]", json!([])),
        ("NA", Value::Null),
        ("pin;typo", json!("typo")),
    ];
    for (cell, expected) in cells.map(|cell| (cell, both.clone())).into_iter().chain(others) {
        let table = format!("text,t\nsome longer text,\"{}\"\n", cell.replace('"', "\"\""));
        assert_eq!(labels(&table, options(InputFormat::Csv)), [expected], "{cell}");
    }
    let lines = [both.clone(), json!([]), Value::Null];
    let input: String =
        lines.iter().map(|it| format!("{}\n", json!({"text": "x", "t": it}))).collect();
    assert_eq!(labels(&input, options(InputFormat::Jsonl)), lines);
}

#[test]
fn an_empty_label_is_none_at_all_but_an_empty_answer_is_no_tags_and_each_is_said() {
    let notices = said(|| {
        assert_eq!(labels("text,t\nx,\ny,pin\n", options(InputFormat::Csv))[0], Value::Null)
    });
    assert!(notices.contains("warning: line 2: an empty cell of tags is no label"), "{notices}");
    let columns = Columns { corrected: true, ..Columns::default() };
    let table = "text,t_answer,t_confidence,error\nx,,0.9,\ny,,,failed\nz,NA,0.9,\n";
    let notices = said(|| {
        let found = labels(table, ReadOptions { columns, ..options(InputFormat::Csv) });
        assert_eq!(found, [json!([]), Value::Null, Value::Null]);
    });
    assert!(notices.contains("write NA"), "{notices}");
}
