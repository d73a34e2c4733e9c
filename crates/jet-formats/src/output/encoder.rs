//! Answers as JSON lines or as a table.

use std::io::Read;

use jet_core::Response;
use jet_core::wire::Rejected;
use serde_json::Value;

use super::format::OutputFormat;
use super::table::{self, Column, ExtraColumns};
use super::workbook::cut_to_fit;
use crate::answer_columns::AnswerColumns;
use crate::decoding::UTF8_MARK;
use crate::guard;
use crate::options::Questions;

/// Makes the bytes of whole rows, so that the caller can write each in one piece.
pub struct RowEncoder {
    pub(crate) format: OutputFormat,
    /// A table's, of which so many are the input's.
    pub(super) columns: Vec<Column>,
    pub(super) input_width: usize,
    /// Where a table's answers stand.
    answers: Option<AnswerColumns>,
    pub(crate) extra: ExtraColumns,
    pub(crate) has_mark: bool,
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
        let columns = table::columns(input_header, questions, extra);
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let answers = format.delimiter().and_then(|_| AnswerColumns::find(&names, questions).ok());
        Self { format, columns, input_width: input_header.len(), answers, extra, has_mark: false }
    }

    /// Whether a table starts with a byte-order mark.
    pub fn with_mark(self, has_mark: bool) -> Self {
        Self { has_mark: has_mark && !self.format.is_typed(), ..self }
    }

    pub(crate) fn is_table(&self) -> bool {
        self.format.delimiter().is_some()
    }

    /// What comes before the first row.
    pub fn header(&self) -> Vec<u8> {
        let Some(delimiter) = self.format.delimiter() else { return Vec::new() };
        let mark = if self.has_mark { UTF8_MARK } else { &[] };
        let names: Vec<_> = self.columns.iter().map(|column| &column.name).collect();
        [mark, &table::encode(&names, delimiter)].concat()
    }

    /// The cells of a table's row as they were given, unless it is no row of this table.
    pub(crate) fn cells_of(&self, row: &[u8]) -> Option<Vec<String>> {
        // The parser drops a byte-order mark from its first line, though here it would be text.
        let (row, delimiter) = (b"\n".chain(row), self.format.delimiter()?);
        let mut reader =
            csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(row);
        let cells = reader.records().next()?.ok().filter(|it| it.len() == self.columns.len())?;
        Some(cells.iter().map(|cell| guard::remove(cell).to_owned()).collect())
    }

    /// Whether it is a row of this table with something in place of an answer.
    pub(crate) fn is_answered(&self, row: &[u8]) -> bool {
        let cells = self.cells_of(row);
        self.answers.as_ref().zip(cells).is_some_and(|(columns, cells)| columns.are_filled(&cells))
    }

    /// As much of its response as a written row holds.
    pub(crate) fn response_of(&self, row: &[u8]) -> Option<Value> {
        match &self.answers {
            Some(columns) => columns.response(&self.cells_of(row)?),
            None => serde_json::from_slice(row).ok(),
        }
    }

    /// What is left of a cell that is too long for the format.
    pub(crate) fn cut(&self, cell: &str) -> Option<String> {
        (self.format == OutputFormat::Xlsx).then(|| cut_to_fit(cell))?
    }

    pub fn row(&self, cells: &[String], outcome: &Result<Response, Rejected>) -> Vec<u8> {
        if let Some(delimiter) = self.format.delimiter() {
            let mut row = table::row(cells, outcome, self.extra, self.columns.len());
            for (cell, column) in
                row.iter_mut().zip(&self.columns).filter(|_| self.format.is_typed())
            {
                if let Some(stored) = column.typed(cell).or_else(|| self.cut(cell)) {
                    *cell = stored;
                }
            }
            return table::encode(&row, delimiter);
        }
        let line = outcome.as_ref().map_or_else(serde_json::to_vec, serde_json::to_vec);
        let mut line = line.expect("responses and errors are plain data with string keys");
        line.push(b'\n');
        line
    }
}
