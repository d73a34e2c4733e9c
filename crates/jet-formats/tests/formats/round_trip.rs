//! A table that goes through Jet again and again.

use jet_core::Response;
use jet_formats::InputFormat::{Csv, Jsonl, Lines, Tsv};
use jet_formats::{InputFormat, OutputFormat, Row, RowEncoder, Rows};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

/// The rows of an input, and the table that judging it gives.
fn trip(input: &[u8], from: InputFormat, to: OutputFormat) -> (Vec<Row>, Vec<u8>) {
    let reader = Rows::open(input, as_states(from)).unwrap();
    let encoder = RowEncoder::new(to, reader.header(), &questions(), Default::default());
    let no = json!({"type": "noul", "noul": 0.25});
    let answers: Value = questions().keys().map(|id| (id.clone(), no.clone())).collect();
    let response =
        json!({"model": "m", "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 0}});
    let response: Response = serde_json::from_value(response).unwrap();
    let rows: Vec<_> = reader.map(Result::unwrap).collect();
    let written = rows.iter().flat_map(|row| encoder.row(&row.cells, &Ok(response.clone())));
    let table = encoder.header().into_iter().chain(written).collect();
    (rows, table)
}

fn cell() -> impl Strategy<Value = String> {
    let parts = ["'", "=", "+", "-", "@", "1", ".5", ",", "\"", " ", "\t", "\r\n", "\n", "\r", "é"];
    let parts = prop::collection::vec(prop::sample::select(parts.to_vec()), 0..5);
    (parts.clone(), parts).prop_map(|(start, end)| format!("{}7{}", start.concat(), end.concat()))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cells_and_states_stay_as_they_were_and_no_cell_is_a_formula(
        cells in prop::collection::vec([cell(), cell()], 1..5),
    ) {
        let quoted = |cell: &String| format!("\"{}\"", cell.replace('"', "\"\""));
        let rows = cells.iter().map(|[a, b]| format!("{},{}\r\n", quoted(a), quoted(b)));
        let (mut table, mut format) = (format!("text,@from\r\n{}", rows.collect::<String>()).into_bytes(), Csv);
        let first = states(&table, as_states(Csv));
        for (to, next) in [(OutputFormat::Csv, Csv), (OutputFormat::Tsv, Tsv), (OutputFormat::Csv, Csv), (OutputFormat::Csv, Csv)] {
            let (rows, written) = trip(&table, format, to);
            prop_assert_eq!(&rows.iter().map(state).collect::<Value>(), &first);
            prop_assert_eq!(rows.iter().map(|row| &row.cells[..2]).collect::<Vec<_>>(), cells.iter().map(|it| &it[..]).collect::<Vec<_>>());
            let delimiter = if next == Tsv { b'\t' } else { b',' };
            let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(&written[..]);
            for cell in reader.records().flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>()) {
                let may_run = cell.trim_start().starts_with(['=', '+', '-', '@']);
                prop_assert!(!may_run || (cell.starts_with('-') && cell.parse::<f64>().is_ok()), "{cell:?}");
            }
            (table, format) = (written, next);
        }
    }
}

#[test]
fn an_apostrophe_in_a_table_that_jet_did_not_write_is_text() {
    assert_eq!(states("text\n'=1\n", as_states(Csv)), json!(["'=1"]));
    assert_eq!(states("text,spam_answer,error\n '=1 ,true,\n", as_states(Csv)), json!(["=1"]));
}

#[test]
fn lines_and_json_rows_come_back_as_the_states_that_they_were() {
    let json =
        "{\"text\": \"=1\", \"n\": [2], \"spam\": true, \"request_id\": 7}\n[1, 2]\n\"+44\"\n";
    for (input, format) in [(json, Jsonl), ("+44 20\n'=1\n{not json}\n", Lines)] {
        let (first, table) = trip(input.as_bytes(), format, OutputFormat::Csv);
        let (second, table) = trip(&table, Csv, OutputFormat::Csv);
        let (third, _) = trip(&table, Csv, OutputFormat::Csv);
        let contents =
            |rows: Vec<Row>| rows.into_iter().map(|row| row.content.unwrap()).collect::<Vec<_>>();
        let first = contents(first);
        assert_eq!([contents(second), contents(third)], [first.clone(), first]);
    }
}

#[test]
fn a_row_has_the_number_that_a_spreadsheet_shows_and_its_id() {
    let table = "sep=,\nTickets\n\nTicket ID,text\nT1,\"two\nlines\"\n\nT2,last\n";
    for saved in saved_forms(table) {
        let rows = read(&saved[..], as_states(Csv));
        let names: Vec<_> =
            rows.iter().map(|row| (row.line, row.sheet_row, row.id.as_deref())).collect();
        assert_eq!(names, [(5, Some(4), Some("T1")), (8, Some(6), Some("T2"))]);
    }
}
