//! Rows as they stand in the input, and the columns of a review when they come back.

use jet_formats::{InputFormat, ReadOptions, Rows};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Trickle, as_states, seeded, states};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_keep_their_bytes_wherever_the_reads_are_cut(
        rows in vec(("[a-cé]{1,4}", r#" ?[a-c]{1,3} ?|"[a,]{1,3}(\n|\r\n|"")?b""#, "\n|\r\n"), 1..8),
        step in 1..9_usize,
    ) {
        let verbatim = |format| ReadOptions { is_verbatim: true, ..as_states(format) };
        let table: Vec<_> = rows.iter().map(|(a, b, end)| format!("{a},{b}{end}")).collect();
        let lines: Vec<_> = rows.iter().map(|(a, _, end)| format!(" {a} {end}")).collect();
        for (format, header, rows) in [(InputFormat::Csv, "one,two\r\n", table), (InputFormat::Lines, "", lines)] {
            let input = format!("{header}{}", rows.concat());
            let read = Rows::open(Trickle(input.as_bytes(), step), verbatim(format)).unwrap();
            prop_assert_eq!(read.heading().map_or("", |it| &it.line), header);
            prop_assert_eq!(read.map(|row| row.unwrap().cells.concat()).collect::<Vec<_>>(), rows);
        }
    }
}

#[test]
fn a_reviews_columns_are_hidden_and_a_users_own_of_the_same_names_are_not() {
    let added = "mood_answer,mood_confidence,mood_weight,mood_level,mood_span";
    let seen = |header: String| {
        let row = vec!["x"; header.split(',').count()].join(",");
        let state = states(format!("{header}\n{row}\n"), as_states(InputFormat::Csv))[0].take();
        state.as_object().map_or(json!([]), |fields| fields.keys().cloned().collect())
    };
    let other = added.replace("mood", "other");
    for (header, visible) in [
        (format!("a,b,{added},check,error"), json!(["a", "b"])),
        (format!("a,b,{other},check,error"), json!(["a", "b"])),
        (format!("check,a,b,{added},error,notes"), json!(["a", "b", "notes"])),
        (format!("a,b,{},Check,Error", added.replace('_', " ")), json!(["a", "b"])),
        (
            format!("error,check,{},b,a", added.rsplit(',').collect::<Vec<_>>().join(",")),
            json!(["b", "a"]),
        ),
        (format!("a,check,{added},jet_check,error"), json!(["a", "check"])),
        (
            "check,mood_level,mood_answer,mood_confidence,error".into(),
            json!(["check", "mood_level"]),
        ),
        (
            "a,correct_answer,correct_level,check".into(),
            json!(["a", "correct_answer", "correct_level", "check"]),
        ),
    ] {
        assert_eq!(seen(header.clone()), visible, "{header}");
    }
}
