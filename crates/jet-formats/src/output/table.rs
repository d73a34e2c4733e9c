//! Answers as CSV or TSV.

use std::borrow::Cow;

use jet_core::wire::Rejected;
use jet_core::{Answer, Response, scoring};

use crate::added_columns;
use crate::options::Questions;

pub fn header(input_header: &[String], questions: &Questions) -> Vec<String> {
    [input_header, &added_columns::names(input_header, questions.keys())].concat()
}

pub fn row(cells: &[String], outcome: &Result<Response, Rejected>, width: usize) -> Vec<String> {
    let mut row = cells.to_vec();
    if let Ok(response) = outcome {
        row.extend(response.answers.values().flat_map(answer_cells));
    }
    row.resize(width - 1, String::new());
    row.push(outcome.as_ref().err().map_or_else(String::new, |Rejected { error, .. }| {
        let code = serde_json::to_value(error.code()).unwrap_or_default();
        format!("{}: {error}", code.as_str().unwrap_or_default())
    }));
    row
}

fn answer_cells(answer: &Answer) -> [String; 2] {
    let text = match answer {
        Answer::Noul { noul, .. } => (*noul >= 0.5).to_string(),
        Answer::Choice { choice, .. } => choice.clone(),
        Answer::Score { score, .. } => format!("{score:.4}"),
        other => return [serde_json::to_string(other).unwrap_or_default(), String::new()],
    };
    [text, format!("{:.4}", scoring::confidence(answer))]
}

pub fn encode(cells: &[String], delimiter: u8) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let cells = cells.iter().map(|cell| as_text(cell).into_owned());
    writer.write_record(cells).expect("writing to memory does not fail");
    writer.into_inner().expect("writing to memory does not fail")
}

/// A leading apostrophe keeps a spreadsheet from running the cell. A negative number needs none.
pub fn as_text(cell: &str) -> Cow<'_, str> {
    let starts_formula =
        cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    let is_negative_number = cell.starts_with('-') && cell.parse().is_ok_and(f64::is_finite);
    if starts_formula && !is_negative_number { format!("'{cell}").into() } else { cell.into() }
}
