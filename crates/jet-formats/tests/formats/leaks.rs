//! Columns that would give the labels away.

use jet_formats::InputFormat::{Csv, Jsonl};
use jet_formats::{Input, ReadOptions};
use serde_json::{Value, json};

use crate::support::*;

/// The first state of 30 labelled rows whose column `extra` has these cells.
fn first_state(extra: impl Fn(usize, bool) -> &'static str, options: ReadOptions) -> Value {
    let row = |row: usize| {
        let is_spam = row.is_multiple_of(3);
        format!("message number {row},{},{is_spam}\n", extra(row, is_spam))
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("text,extra,spam\n{}", (0..30).map(row).collect::<String>()))
        .unwrap();
    state(&Input::open(Some(file.path()), options).unwrap().read_labelled().unwrap()[0])
}

#[test]
fn a_copy_of_the_labels_is_told_by_its_values_under_any_spelling() {
    let copies: [fn(usize, bool) -> &'static str; 9] = [
        |_, is_spam| {
            if is_spam { "this one is a piece of junk" } else { "this one is what they wanted" }
        },
        |row, is_spam| [["keep", "kept"], ["bin", "binned"]][usize::from(is_spam)][row % 2],
        |row, is_spam| [["ham", "junk"][usize::from(is_spam)], ""][row % 2],
        |_, is_spam| if is_spam { "Yes" } else { "no" },
        |_, is_spam| if is_spam { "junk mail" } else { "ham" },
        |_, is_spam| if is_spam { "0" } else { "1" },
        |_, is_spam| if is_spam { "x" } else { "" },
        |row, is_spam| if is_spam != (row == 7) { "1" } else { "0" },
        |row, is_spam| [["no", "yes"][usize::from(is_spam)], ""][row % 2],
    ];
    for copy in copies {
        let told = said(|| assert_eq!(first_state(copy, as_states(Csv)), "message number 0"));
        assert!(told.contains("warning: \"extra\" repeats the labels"), "{told}");
        let mut named = as_states(Csv);
        named.columns.state = vec!["text".into(), "extra".into()];
        assert!(first_state(copy, named).get("extra").is_some());
    }
}

#[test]
fn a_column_that_only_hints_at_the_labels_is_shown() {
    let others: [fn(usize, bool) -> &'static str; 3] = [
        |_, _| "no",
        |row, _| ["yes", "no"][row % 2],
        |row, is_spam| if is_spam || row % 5 == 1 { "web" } else { "mail" },
    ];
    for other in others {
        assert!(first_state(other, as_states(Csv)).get("extra").is_some());
    }
}

#[test]
fn usual_names_are_hidden_aloud_unless_they_are_all_there_is() {
    for (input, format, seen) in [
        ("text,Label\nhi,a\n", Csv, json!("hi")),
        ("gold,text,Ground Truth\n1,hi,a\n", Csv, json!("hi")),
        ("text,target\nhi,yes\n", Csv, json!("hi")),
        ("{\"text\":\"hi\",\"label\":1}", Jsonl, json!({"text": "hi"})),
    ] {
        let told = said(|| assert_eq!(states(input, as_states(format))[0], seen, "{input}"));
        assert!(told.contains("warning: ") && told.contains("does not see it"), "{told}");
    }
    assert_eq!(
        states("name,label\nbread,It may hold traces of nuts\n", as_states(Csv))[0]["name"],
        "bread"
    );
    assert_eq!(states("label\nFragile\n", as_states(Csv))[0], "Fragile");
    assert_eq!(
        states("do,target\nrm,/etc\n", as_states(Csv))[0],
        json!({"do": "rm", "target": "/etc"})
    );
}

#[test]
fn a_nested_copy_is_hidden_and_the_only_text_never_is() {
    let first = |row: fn(usize, bool) -> Value| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let rows = (0..30_usize).map(|it| format!("{}\n", row(it, it.is_multiple_of(3))));
        std::fs::write(&file, rows.collect::<String>()).unwrap();
        state(
            &Input::open(Some(file.path()), as_states(Jsonl)).unwrap().read_labelled().unwrap()[1],
        )
    };
    let nested = first(
        |row, spam| json!({"text": format!("a note {row}"), "meta": {"n": row, "was": spam}, "spam": spam}),
    );
    assert_eq!(nested, json!({"text": "a note 1"}));
    let beside = first(
        |row, spam| json!({"data": {"text": format!("a longer note about row {row}"), "was": spam}, "spam": spam}),
    );
    assert_eq!(beside, json!({"data": {"text": "a longer note about row 1"}}));
    let repeated = first(
        |row, spam| json!({"n": row, "text": if spam { "you have won a big prize" } else { "see you at the station" }, "spam": spam}),
    );
    assert_eq!(repeated["text"], "see you at the station");
}
