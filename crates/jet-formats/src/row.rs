//! What every format is read into.

use jet_core::wire::{Envelope, Rejected};
use serde_json::Value;

/// One request of the input, or what stood in its place.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// The line that it starts on, from 1. The rows of a folder are counted instead.
    pub line: u64,
    /// For a table, the number that a spreadsheet shows beside it.
    pub sheet_row: Option<u64>,
    /// A table's cell in a column such as `id` or `ticket_id`, or JSON's `id`, by which people know the row.
    pub id: Option<String>,
    /// What it has in the column of groups, unless that is blank.
    pub group: Option<String>,
    /// Its path, if it is a whole file or comes from one of a folder's.
    pub file: Option<String>,
    /// In the second case, the line of that file that it starts on.
    pub line_in_file: Option<u64>,
    /// An error's message already starts with its [`place`](Self::place).
    pub content: Result<Envelope, Rejected>,
    /// The input as it was, one cell for each name in the input's header.
    pub cells: Vec<String>,
    /// Whether it failed for having neither text nor an image.
    pub is_blank: bool,
}

impl Row {
    pub fn on_line(line: u64, content: Result<Envelope, Rejected>, cells: Vec<String>) -> Self {
        Self {
            line,
            sheet_row: None,
            id: None,
            group: None,
            file: None,
            line_in_file: None,
            content,
            cells,
            is_blank: false,
        }
    }

    pub fn request_id(&self) -> Option<Value> {
        let id =
            self.content.as_ref().map_or_else(|it| &it.request_id, |it| &it.request.request_id);
        id.clone().filter(|id| !id.is_null())
    }

    /// What messages call it.
    pub fn place(&self) -> String {
        match (&self.file, self.line_in_file) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => file.clone(),
            (None, _) => format!("line {}", self.line),
        }
    }
}
