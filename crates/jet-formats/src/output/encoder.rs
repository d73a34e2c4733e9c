//! Answers as JSON lines or as a table.

use jet_core::wire::Rejected;
use jet_core::{Error, Response};
use serde::Serialize;
use serde_json::Value;

use super::format::OutputFormat;
use super::review::Review;
use super::table::{self, ExtraColumns};
use crate::decoding::UTF8_MARK;
use crate::options::Questions;

/// Makes the bytes of whole rows, so that the caller can write each in one piece.
pub struct RowEncoder {
    format: OutputFormat,
    /// A table's names.
    columns: Vec<String>,
    extra: ExtraColumns,
    has_mark: bool,
}

#[derive(Serialize)]
struct Failure<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<&'a Value>,
    error: &'a Error,
}

impl RowEncoder {
    pub fn json_lines() -> Self {
        Self::new(OutputFormat::Jsonl, &[], &Questions::new(), ExtraColumns::default())
    }

    pub fn new(
        format: OutputFormat,
        input_header: &[String],
        questions: &Questions,
        extra: ExtraColumns,
    ) -> Self {
        Self {
            format,
            columns: table::header(input_header, questions, extra),
            extra,
            has_mark: false,
        }
    }

    /// Whether a table starts with a byte-order mark.
    pub fn with_mark(self, has_mark: bool) -> Self {
        Self { has_mark, ..self }
    }

    pub(crate) fn format(&self) -> OutputFormat {
        self.format
    }

    pub(crate) fn is_table(&self) -> bool {
        self.format.delimiter().is_some()
    }

    pub(crate) fn has_mark(&self) -> bool {
        self.has_mark
    }

    pub(crate) fn review(&self) -> Option<Review> {
        self.extra.review
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    /// What comes before the first row.
    pub fn header(&self) -> Vec<u8> {
        let Some(delimiter) = self.format.delimiter() else { return Vec::new() };
        let mark = if self.has_mark { UTF8_MARK } else { &[] };
        [mark, &table::encode(&self.columns, delimiter)].concat()
    }

    pub fn row(&self, cells: &[String], outcome: &Result<Response, Rejected>) -> Vec<u8> {
        if let Some(delimiter) = self.format.delimiter() {
            return table::encode(&table::row(cells, outcome, self.extra, self.width()), delimiter);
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
