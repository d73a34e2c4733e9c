//! Rows are read as a profile's were.

use jet_core::profile::StateColumns;
use jet_formats::InputFormat::{self, Csv, Jsonl};
use jet_formats::ReadOptions;
use serde_json::{Value, json};

use crate::support::*;

fn under(fitted: Value, format: InputFormat, chosen: &[&str]) -> ReadOptions {
    let profile_columns = Some(serde_json::from_value::<StateColumns>(fitted).unwrap());
    let mut options = ReadOptions { profile_columns, ..as_states(format) };
    options.columns.state = chosen.iter().map(|&name| name.into()).collect();
    options
}

#[test]
fn the_model_sees_the_profiles_columns_in_their_order_and_form() {
    let (table, object) =
        ("Body,note,subject\nb,n,s\n", r#"{"Body":"b","note":"n","subject":"s"}"#);
    for (input, format) in [(table, Csv), (object, Jsonl)] {
        let first = |fitted, chosen| states(input, under(fitted, format, chosen))[0].to_string();
        let both = r#"{"subject":"s","body":"b"}"#;
        assert_eq!(first(json!(["subject", "body"]), &[]), both);
        assert_eq!(first(json!(["subject", "body"]), &["body", "subject"]), both);
        assert_eq!(first(json!("body"), &[]), r#""b""#);
        assert_eq!(first(json!(["body"]), &[]), r#"{"body":"b"}"#);
        assert_eq!(first(json!("text"), &["note"]), r#""n""#);
    }
    assert_eq!(states("message\nhi\n", under(json!("input"), Csv, &[])), json!(["hi"]));
    let sparse = states(r#"{"body":"b"}"#, under(json!(["subject", "body"]), Jsonl, &[]));
    assert_eq!(sparse, json!([{"body": "b"}]));
}

#[test]
fn other_columns_are_refused() {
    for (fitted, chosen) in [
        (json!("text"), &[][..]),
        (json!("input"), &[]),
        (json!("body"), &["body", "note"]),
        (json!(["subject", "body"]), &[]),
        (json!(["note", "body"]), &["body"]),
    ] {
        let why = refusal("body,note\nb,n\n", under(fitted.clone(), Csv, chosen));
        assert!(why.contains("the profile was fitted on the columns"), "{why}");
        assert_eq!(
            states(r#"{"body":"b","note":"n"}"#, under(fitted, Jsonl, chosen)),
            json!(["!"])
        );
    }
}
