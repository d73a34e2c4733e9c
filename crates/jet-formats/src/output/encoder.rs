//! Answers as JSON lines or CSV.

use std::path::Path;

use jet_core::wire::Rejected;
use jet_core::{Error, Response};
use serde::Serialize;
use serde_json::Value;

use super::table;
use crate::Questions;

jet_core::named_enum! {
    /// How answers are written.
    OutputFormat {
        /// One response a line.
        Jsonl = "jsonl",
        /// The input's columns, each question's answer and confidence, and any error.
        Csv = "csv",
    }
}

impl OutputFormat {
    pub fn of_path(path: &Path) -> Self {
        let is_csv =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        if is_csv { Self::Csv } else { Self::Jsonl }
    }
}

/// Makes the bytes of whole rows, so that the caller can write each in one piece.
pub struct RowEncoder {
    /// The CSV columns' names. JSON lines have none.
    pub(crate) columns: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<&'a Value>,
    error: &'a Error,
}

impl RowEncoder {
    pub fn json_lines() -> Self {
        Self { columns: None }
    }

    pub fn csv(input_header: &[String], questions: &Questions) -> Self {
        Self { columns: Some(table::header(input_header, questions)) }
    }

    pub fn format(&self) -> OutputFormat {
        if self.columns.is_some() { OutputFormat::Csv } else { OutputFormat::Jsonl }
    }

    /// What comes before the first row.
    pub fn header(&self) -> Vec<u8> {
        self.columns.as_deref().map(table::encode).unwrap_or_default()
    }

    pub fn row(&self, cells: &[String], outcome: &Result<Response, Rejected>) -> Vec<u8> {
        if let Some(columns) = &self.columns {
            return table::encode(&table::row(cells, outcome, columns.len()));
        }
        let line = match outcome {
            Ok(response) => serde_json::to_vec(response),
            Err(Rejected { request_id, error }) => {
                serde_json::to_vec(&Failure { request_id: request_id.as_ref(), error })
            }
        };
        let mut line = line.expect("responses and errors are plain data with string keys");
        line.push(b'\n');
        line
    }
}
