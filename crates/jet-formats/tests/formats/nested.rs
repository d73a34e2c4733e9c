//! Fields inside a column.

use jet_core::wire::Mode;
use jet_formats::{Columns, InputFormat, ReadOptions};
use serde_json::{Value, json};

use crate::support::{as_states, read, refusal, said, state};

fn options(format: InputFormat, state: &[&str], label: Option<&str>) -> ReadOptions {
    let labels =
        label.map(|column| format!("spam={column}").parse().unwrap()).into_iter().collect();
    let columns = Columns {
        state: state.iter().map(|&it| it.into()).collect(),
        labels,
        ..Columns::default()
    };
    ReadOptions { columns, ..as_states(format) }
}

/// The same row as JSON, and as a table whose cells hold JSON.
fn forms(row: &Value) -> [(InputFormat, Vec<u8>); 2] {
    let (fields, mut table) = (row.as_object().unwrap(), csv::Writer::from_writer(Vec::new()));
    table.write_record(fields.keys()).unwrap();
    table.write_record(fields.values().map(jet_formats::as_text)).unwrap();
    [(InputFormat::Jsonl, row.to_string().into()), (InputFormat::Csv, table.into_inner().unwrap())]
}

fn export() -> Value {
    json!({"data": {"text": "Buy now"}, "annotations": [{"result": [{"value": {"choices": ["yes"]}}]}]})
}

#[test]
fn a_labelling_tools_export_gives_its_texts_and_labels() {
    for (format, bytes) in forms(&export()) {
        let label = Some("annotations.0.result.0.value.choices");
        let row = read(&bytes[..], options(format, &["data.text"], label)).remove(0);
        assert_eq!(state(&row), "Buy now");
        assert_eq!(row.content.unwrap().expected, Some(json!({"spam": true})));
        let unlabelled =
            read(&bytes[..], options(format, &["data.text"], Some("annotations.1.result")));
        assert_eq!(unlabelled[0].content.as_ref().unwrap().expected, None);
    }
}

#[test]
fn labels_do_not_reach_the_model_through_their_column() {
    let row = json!({"data": {"text": "Buy now", "verdict": "yes"}, "votes": ["yes", "yes"]});
    let cases = [
        (export(), &[][..], None),
        (export(), &[], Some("annotations.0.result.0.value.choices")),
        (json!({"data": {"text": "Buy now", "label": "yes"}}), &[], None),
        (row.clone(), &["data"], Some("data.verdict")),
        (json!({"text": "Buy now", "votes": row["votes"]}), &[], Some("votes.0")),
    ];
    for (row, shown, label) in cases {
        for (format, bytes) in forms(&row) {
            let mut seen = String::new();
            let notes = said(|| {
                seen = state(&read(&bytes[..], options(format, shown, label))[0]).to_string()
            });
            assert!(seen.contains("Buy now") && !seen.contains("yes"), "{seen}");
            assert!(label.is_some() || notes.contains("is named as labels are"), "{notes}");
        }
    }
}

#[test]
fn a_column_with_the_very_name_comes_first() {
    for (format, bytes) in
        forms(&json!({"a": {"b": "inner"}, "a.b": "outer", "c.d": {"e": "deep"}}))
    {
        let row = &read(&bytes[..], options(format, &["a.b", "c.d.e"], None))[0];
        assert_eq!(state(row), json!({"a.b": "outer", "c.d.e": "deep"}));
    }
}

#[test]
fn the_path_beside_an_images_bytes_is_not_shown() {
    let image = json!({"bytes": "data:;base64,AAAA", "path": "cat/1.png"});
    for (format, bytes) in forms(&json!({"text": "Look", "image": image})) {
        for column in ["image", "image.bytes"] {
            let mut options = ReadOptions { mode: Mode::Multimodal, ..options(format, &[], None) };
            options.columns.images.push(column.into());
            let envelope = read(&bytes[..], options).remove(0).content.unwrap();
            assert_eq!(envelope.images, ["data:;base64,AAAA"]);
            assert!(!envelope.request.state.to_string().contains("cat"), "{envelope:?}");
        }
    }
}

#[test]
fn a_mistyped_field_is_named() {
    for (format, bytes) in forms(&export()) {
        let notes =
            said(|| drop(read(&bytes[..], options(format, &[], Some("annotations.0.results")))));
        assert!(notes.contains("no row has a value at \"annotations.0.results\""), "{notes}");
    }
    let [(_, json), (_, table)] = forms(&export());
    let row = read(&json[..], options(InputFormat::Jsonl, &["data.txt"], None)).remove(0);
    assert!(row.content.unwrap_err().error.message().contains("no \"data.txt\""));
    assert!(
        refusal(table, options(InputFormat::Csv, &["data.txt"], None)).contains("no \"data.txt\"")
    );
}
