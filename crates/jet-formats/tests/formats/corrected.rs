//! Tables that Jet wrote, coming back as input.

use jet_formats::InputFormat::Csv;
use jet_formats::{Columns, ReadOptions};
use serde_json::{Value, json};

use crate::support::*;

fn as_corrected() -> ReadOptions {
    ReadOptions { columns: Columns { corrected: true, ..Columns::default() }, ..as_states(Csv) }
}

fn labels(table: impl AsRef<[u8]>, options: ReadOptions) -> Value {
    json!(read(table.as_ref(), options).remove(0).content.unwrap().expected)
}

#[test]
fn jets_columns_are_hidden_and_a_users_own_of_like_names_are_not() {
    for (header, shown) in [
        ("text,spam_answer,spam_confidence,error", "text"),
        ("text,Spam_Answer,error", "text"),
        ("spam_confidence,text,spam_answer,note,error", "text,note"),
        ("text,gone_answer,gone_confidence,old_answer,old_confidence,error", "text"),
        ("text,error,spam_answer,spam_confidence,jet_error", "text,error"),
        (
            "text,spam_answer,spam_confidence,error,jet_spam_answer,jet_spam_confidence,jet_error",
            "text",
        ),
        ("text,team_confidence,spam_answer,spam_confidence,error", "text"),
        ("text,spam_answer", "text,spam_answer"),
        ("text,error", "text,error"),
        ("text,model_answer,model_confidence", "text,model_answer,model_confidence"),
    ] {
        let state =
            states(format!("{header}\n{}\n", header.replace(',', " 1,") + " 1"), as_states(Csv));
        let seen = match &state[0] {
            Value::Object(fields) => fields.keys().cloned().collect::<Vec<_>>().join(","),
            text => text.as_str().unwrap().replace(" 1", ""),
        };
        assert_eq!(seen, shown, "{header}");
    }
}

#[test]
fn answers_are_labels_as_jet_wrote_them_and_as_people_correct_them() {
    for (id, cell, wanted) in [
        ("spam", "true", json!(true)),
        ("spam", "FALSE", json!(false)),
        ("spam", "no", json!(false)),
        ("spam", "", Value::Null),
        ("team", "Operations", json!("ops")),
        ("team", "legal", json!("legal")),
        ("mood", "0.6201", json!(1)),
        ("mood", "\"0,4999\"", json!(0)),
        ("mood", "1", json!(1)),
        ("mood", "sad", json!(0)),
        ("stars", "1.0000", json!(1)),
        ("stars", "1", json!(0)),
        ("stars", "0", json!(0)),
        ("stars", "7.2", json!("7.2")),
    ] {
        let table = format!("text,{id}_answer,{id}_confidence,error\nhi,{cell},0.5,\n");
        for saved in saved_forms(&table) {
            assert_eq!(labels(saved, as_corrected())[id], wanted, "{id} {cell}");
        }
        assert_eq!(labels(table, as_states(Csv)), Value::Null);
    }
}

#[test]
fn what_could_be_misread_is_named() {
    let twice = "text,spam_answer,jet_spam_answer\nhi,true,false\n";
    let warned = said(|| assert_eq!(labels(twice, as_corrected())["spam"], false));
    assert!(warned.contains("spam=spam_answer"), "{warned}");
    let mut earlier = as_corrected();
    earlier.columns.labels = vec!["spam=spam_answer".parse().unwrap()];
    assert_eq!(labels(twice, earlier.clone())["spam"], true);
    assert_eq!(states(twice, earlier), json!(["hi"]));

    let warned = said(|| drop(labels("text,stars_answer\nhi,2\n", as_corrected())));
    assert!(warned.contains("read as the level \"2\""), "{warned}");
    assert!(refusal("text,spam\nhi,yes\n", as_corrected()).contains("no \"spam_answer\""));
}

#[test]
fn a_reviews_level_is_the_label_until_the_answer_itself_is_corrected() {
    let columns = Columns { corrected: true, ..Columns::default() };
    let options = ReadOptions { columns, ..as_states(Csv) };
    let cells = [
        ("0.6029,sad", Some(0)),
        ("0.0000,glad", Some(1)),
        ("1.0,sad", Some(1)),
        ("glad,sad", Some(1)),
        ("0.9,", Some(1)),
        (",glad", None),
    ];
    for (cells, level) in cells {
        let table = format!("text,mood_answer,mood_level,mood_confidence,error\nx,{cells},0.5,\n");
        let row = read(table.as_bytes(), options.clone()).remove(0);
        assert_eq!(
            row.content.unwrap().expected.unwrap_or_default()["mood"].as_u64(),
            level,
            "{cells}"
        );
    }
}
