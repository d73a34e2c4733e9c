//! Rows of several lines, and the rows inside a folder's files.

use jet_formats::{InputFormat, Pattern, ReadOptions, Row, Rows, Split};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::support::{
    OpenStream, Trickle, as_states, fixture, read, read_file, said, saved_forms, seeded, state,
    states,
};

fn split(split: Split) -> ReadOptions {
    ReadOptions { split: Some(split), ..as_states(InputFormat::Lines) }
}

fn records() -> ReadOptions {
    split(Split::Records(Pattern::new(r"^\d{4}-").unwrap()))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_come_back_as_they_were_joined(rows in vec("[a-zé]{1,5}(\n\t?[a-z]{1,5}){0,2}", 1..5), chunk in 1..9_usize) {
        let rows: Vec<_> = rows.iter().map(|row| format!("2026-{row}")).collect();
        for (joint, options) in [("\n \n\n", split(Split::Paragraphs)), ("\n", records()), ("\n\n", records()), ("\0", split(Split::Null))] {
            for form in saved_forms(&(rows.join(joint) + "\n")) {
                let found: Vec<_> = read(Trickle(&form, chunk), options.clone()).iter().map(state).collect();
                prop_assert_eq!(json!(found), json!(rows));
            }
        }
    }
}

#[test]
fn a_row_has_its_first_line_and_its_own_line_ends() {
    let places = |text: &str, options| {
        let rows = read(text.as_bytes(), ReadOptions { is_verbatim: true, ..options });
        rows.iter().map(|row| format!("{}:{}", row.line, row.cells[0])).collect::<Vec<_>>()
    };
    assert_eq!(places("\r\na\r\nb\r\n\r\nc", split(Split::Paragraphs)), ["2:a\r\nb\r\n", "5:c\n"]);
    assert_eq!(places("top\n2026-a\n\tb\n", records()), ["1:top\n", "2:2026-a\n\tb\n"]);
    assert_eq!(places("a\0b\r\nc\0\0d", split(Split::Null)), ["1:a\0", "2:b\r\nc\0", "4:d\0"]);
}

#[test]
fn one_that_is_too_long_fails_alone() {
    let options = ReadOptions { max_line_bytes: 20, ..records() };
    assert_eq!(
        states(format!("2026-a\n{}2026-b\n", "\tat x\n".repeat(9)), options),
        json!(["!", "2026-b"])
    );
}

#[test]
fn a_pattern_that_matches_nothing_is_reported() {
    assert!(said(|| drop(states("a\nb\n", records()))).contains("no line of the input matches"));
    assert_eq!(said(|| drop(states("a\n2026-b\n", records()))), "");
}

#[test]
fn the_last_entry_of_a_log_that_has_gone_quiet_is_given() {
    let mut rows = Rows::open(OpenStream(b"2026-a\n\tb\n", 10), records()).unwrap();
    assert_eq!(state(&rows.next().unwrap().unwrap()), "2026-a\n\tb");
}

#[test]
fn stray_nuls_neither_end_a_log_nor_reach_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let runs = [1, 40, 20_000].map(|length| "\0".repeat(length));
    for log in runs.iter().flat_map(|run| {
        [
            format!("{run}up\ndisk full\n"),
            format!("up\n{run}disk full\n"),
            format!("up\ndisk{run}full\n{run}"),
        ]
    }) {
        std::fs::write(folder.path().join("a.log"), &log).unwrap();
        assert_eq!(states(&log, as_states(InputFormat::Lines)), json!(["up", "disk full"]));
        let in_folder = |options| {
            read_file(folder.path(), options).unwrap().iter().map(state).collect::<Vec<_>>()
        };
        assert_eq!(in_folder(split(Split::Lines)), ["up", "disk full"]);
        assert!(
            in_folder(as_states(InputFormat::Lines))[0].as_str().unwrap().ends_with("disk full")
        );
    }
}

#[test]
fn a_folders_rows_lie_inside_its_files_of_every_kind() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.txt"), "one\n\ntwo\n").unwrap();
    for name in
        ["documents/python-docx.docx", "unreadable/scan.pdf", "sheets.xlsx", "images/rgb.bmp"]
    {
        std::fs::copy(fixture(name), folder.path().join(fixture(name).file_name().unwrap()))
            .unwrap();
    }
    let place = |row: &Row| {
        format!(
            "{} {:.12}",
            row.place().rsplit(['/', '\\']).next().unwrap(),
            state(row).as_str().unwrap()
        )
    };
    let rows: Vec<_> =
        read_file(folder.path(), split(Split::Paragraphs)).unwrap().iter().map(place).collect();
    let expected = [
        "a.txt:1 one",
        "a.txt:3 two",
        "python-docx.docx:1 Letterhead",
        "python-docx.docx:3 The kettle a",
        "python-docx.docx:5 a | b\nc | d",
        "python-docx.docx:8 ☒",
        "scan.pdf !",
        "sheets.xlsx:1 # March\ntext",
    ];
    assert_eq!(rows, expected);
}
