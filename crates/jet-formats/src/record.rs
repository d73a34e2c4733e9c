//! What a file of any format is divided into, before any question is asked about it.

use jet_core::Error;

pub struct Record {
    /// The line that it starts on, from 1.
    pub line: u64,
    /// For a table, the number that a spreadsheet shows beside it.
    pub sheet_row: Option<u64>,
    /// As far as it could be read.
    pub content: Content,
    pub fault: Option<Error>,
    /// As it stands in the input, if that is wanted.
    pub verbatim: Option<String>,
}

pub enum Content {
    /// One value, not yet parsed.
    Json(Vec<u8>),
    Text(String),
    /// One for each of a table's columns. After a stray delimiter they are shifted, and only the
    /// first is sure to be in its column.
    Cells {
        cells: Vec<String>,
        are_shifted: bool,
        /// The columns in which a formula stands in place of its result.
        formulas: Vec<usize>,
    },
}

impl Record {
    pub fn new(line: u64, content: Content, fault: Option<Error>) -> Self {
        Self { line, sheet_row: None, content, fault, verbatim: None }
    }
}
