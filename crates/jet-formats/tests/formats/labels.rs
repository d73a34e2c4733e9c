//! Labels in tables and JSON states.

use jet_formats::InputFormat::{Csv, Jsonl};
use jet_formats::ReadOptions;
use serde_json::{Value, json};

use crate::support::*;

/// The first row's.
fn labels(input: &str, options: ReadOptions) -> Value {
    json!(read(input.as_bytes(), options).remove(0).content.unwrap().expected)
}

#[test]
fn labels_are_read_as_people_type_them() {
    let cases = [
        ("spam", "TRUE", json!(true)),
        ("spam", "0", json!(false)),
        ("spam", "maybe", json!("maybe")),
        ("team", "Front desk", json!("front_desk")),
        ("team", "operations", json!("ops")),
        ("stars", "1", json!(0)),
        ("stars", "0", json!("0")),
        ("mood", "Glad", json!(1)),
        ("mood", "1", json!(1)),
        ("mood", "", Value::Null),
    ];
    for (id, cell, wanted) in cases {
        assert_eq!(
            labels(&format!("text,{id}\nhi,{cell}\n"), as_states(Csv))[id],
            wanted,
            "{id} {cell}"
        );
    }
}

#[test]
fn labels_are_read_as_programs_save_them() {
    let cases = [
        ("stars", json!("3.0"), json!(2)),
        ("stars", json!("3,0"), json!(2)),
        ("spam", json!("1.0"), json!(true)),
        ("spam", json!("FALSCH"), json!(false)),
        ("spam", json!(0.0), json!(false)),
        ("mood", json!(1.0), json!(1)),
        ("team", json!(["ops"]), json!("ops")),
        ("team", json!("['ops']"), json!("ops")),
        ("team", json!({"choices": ["ops"]}), json!("ops")),
        ("team", json!(r#"{"choices": ["ops"]}"#), json!("ops")),
        ("spam", json!("#NV"), Value::Null),
        ("team", json!([]), Value::Null),
        ("team", json!("NaN"), Value::Null),
        ("spam", json!("#N/A"), Value::Null),
    ];
    for (id, cell, wanted) in cases {
        let line = json!({"text": "hi", id: cell}).to_string();
        assert_eq!(labels(&line, as_states(Jsonl))[id], wanted, "{line}");
        if let Some(text) = cell.as_str() {
            let table = format!("text,{id}\nhi,\"{}\"\n", text.replace('"', "\"\""));
            assert_eq!(labels(&table, as_states(Csv))[id], wanted, "{table}");
        }
    }
}

#[test]
fn a_number_that_may_be_a_level_is_an_index_with_a_warning() {
    let line = |id: &str| json!({"text": "hi", id: 1}).to_string();
    let warned = |id| said(|| assert_eq!(labels(&line(id), as_states(Jsonl))[id], 1));
    assert!(warned("stars").contains(r#"which is the level "2""#));
    assert!(!warned("mood").contains("warning"));
}

#[test]
fn expected_is_used_or_said_not_to_be() {
    let table = "text,expected\nhi,\"{\"\"spam\"\": \"\"yes\"\"}\"\n";
    assert_eq!(labels(table, as_states(Csv)), json!({"spam": true}));
    let table = "text,expected\nhi,yes\n";
    let said = said(|| assert_eq!(labels(table, as_states(Csv)), Value::Null));
    assert!(said.contains("several questions") && said.contains("`label_column"), "{said}");
    let mut options = as_states(Csv);
    options.columns.labels.push("spam=expected".parse().unwrap());
    assert_eq!(labels(table, options), json!({"spam": true}));
}

#[test]
fn text_under_a_questions_id_is_not_taken_for_labels() {
    let refused = refusal("id,mood\n1,A calm week\n2,Never again\n", as_states(Csv));
    assert!(refused.contains("none of its values") && refused.contains("`state_columns`"));
    let rows = read(&br#"{"id": 1, "mood": "A calm week"}"#[..], as_states(Jsonl));
    assert!(message(&rows[0]).contains("`state_columns`"));
    let mislabelled = r#"{"text": "hi", "team": "Sales or support"}"#;
    assert_eq!(labels(mislabelled, as_states(Jsonl))["team"], "Sales or support");
}
