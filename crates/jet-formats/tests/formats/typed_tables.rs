//! Workbooks, Parquet and compressed files, as other programs save them.

use jet_formats::{Columns, Header, ReadOptions};
use serde_json::{Value, json};

use crate::support::{by_name, fixture, fixtures, message, read_file, read_saved, said, states_of};

fn showing(columns: &[&str], name: &str) -> ReadOptions {
    let state = columns.iter().map(|&it| it.into()).collect();
    ReadOptions { columns: Columns { state, ..Columns::default() }, ..by_name(&fixture(name)) }
}

fn states_in(name: &str, options: ReadOptions) -> Value {
    states_of(read_file(&fixture(name), options))
}

#[test]
fn each_gives_the_rows_of_the_plain_table_whatever_its_name() {
    let plain = states_in("rows/plain.csv", showing(&[], "plain.csv"));
    assert_eq!(plain[2]["zip"], "1.10");
    for path in fixtures("rows") {
        assert_eq!(states_of(read_file(&path, by_name(&path))), plain, "{path:?}");
        let renamed = read_saved("rows.csv", std::fs::read(&path).unwrap(), showing(&[], "a.csv"));
        assert_eq!(states_of(renamed), plain, "{path:?}");
    }
}

#[test]
fn a_title_and_empty_rows_count_as_in_a_spreadsheet() {
    for name in ["rows/title-1904.xlsx", "rows/libreoffice.xls", "rows/libreoffice.ods"] {
        let mut numbers = Vec::new();
        let notes = said(|| {
            let rows = read_file(&fixture(name), showing(&[], name)).unwrap();
            numbers.extend(rows.iter().map(|row| (row.line, row.sheet_row.unwrap())));
        });
        assert_eq!(numbers, [(4, 4), (6, 6), (7, 7)], "{name}");
        assert!(
            notes.contains("seems to be on line 3")
                && notes.contains("2 above the header, 1 empty"),
            "{notes}"
        );
        let as_told = ReadOptions { header: Header::OnLine(4), ..showing(&["1"], name) };
        assert_eq!(states_in(name, as_told), json!(["2", "3"]));
    }
}

#[test]
fn formulas_give_their_results() {
    for name in ["formulas.xlsx", "formulas.xls", "formulas.ods"] {
        let rows = states_in(name, showing(&[], name));
        assert_eq!(
            rows[0],
            json!({"text": "refund", "total": "3.3", "time": "09:30:00", "took": "26:05:00"}),
            "{name}"
        );
        assert_eq!(rows[1]["total"], "#DIV/0!", "{name}");
    }
}

#[test]
fn one_whose_result_was_never_saved_fails_its_row_if_it_is_read() {
    for name in ["formulas-openpyxl.xlsx", "formulas-xlsxwriter.xlsx"] {
        let rows = read_file(&fixture(name), showing(&["text"], name)).unwrap();
        assert!(message(&rows[0]).contains("\"text\" is a formula whose result was not saved"));
        assert_eq!(states_of(Ok(rows)), json!(["!", "plain"]));
    }
}

#[test]
fn a_sheet_is_chosen_by_its_name_before_its_number() {
    let read = |sheet: Option<&str>| {
        let options = ReadOptions { sheet: sheet.map(String::from), ..showing(&[], "sheets.xlsx") };
        read_file(&fixture("sheets.xlsx"), options)
    };
    for (sheet, text) in [("march", "in March"), ("1", "in 1"), ("2", "in 1")] {
        assert_eq!(states_of(read(Some(sheet))), json!([text]));
    }
    for sheet in [None, Some("3"), Some("April")] {
        assert!(read(sheet).unwrap_err().to_string().contains(r#""March", "1""#));
    }
}

#[test]
fn parquets_other_types_are_readable() {
    let row = &states_in("types.parquet", showing(&[], "types.parquet"))[0];
    let expected = json!({
        "data": r#"{"text":"refund me","lang":"en"}"#, "price": "19.90", "ratio": "0.1",
        "big": "18446744073709551615", "day": "1969-07-20", "time": "09:30:00",
        "utc": "2026-03-02T09:30:00Z", "counts": r#"{"a":1}"#,
        "key": "00000000-0000-0000-0000-000000000001", "nothing": "",
    });
    assert_eq!(*row, expected);
    let nested =
        states_in("types.parquet", showing(&["data.text", "annotations.0.at"], "types.parquet"));
    assert_eq!(
        nested,
        json!([{"data.text": "refund me", "annotations.0.at": "2026-03-02T09:30:00Z"}])
    );
}
