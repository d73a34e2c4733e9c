//! One row of a table, in whatever kind of file.

use jet_core::Error;

/// As many as a spreadsheet has.
pub const MAX_COLUMNS: usize = 16_384;

/// It may be a title, the header or a record.
#[derive(Clone, Default)]
pub struct TableRow {
    pub line: u64,
    pub last_line: u64,
    /// The number that a spreadsheet shows beside it.
    pub number: u64,
    /// As far as they could be read.
    pub cells: Vec<String>,
    /// The columns in which a formula stands in place of its result.
    pub formulas: Vec<usize>,
    pub fault: Option<Error>,
    /// Its lines look like rows that stray quotes have joined, though it is valid CSV.
    pub is_suspect: bool,
    pub verbatim: Option<String>,
}

impl TableRow {
    /// For a file that has rows and no lines.
    pub fn numbered(number: u64, cells: Vec<String>) -> Self {
        Self { line: number, last_line: number, number, cells, ..Self::default() }
    }

    /// As a line of CSV, whose cells are just what the file holds.
    pub fn to_csv(&self) -> String {
        String::from_utf8_lossy(&csv_line(&self.cells, b',')).into()
    }

    /// Its width without the empty cells that spreadsheets pad short rows with.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// An empty row, or the Markdown fence that comes along when a table is copied from a chat.
    pub fn is_filler(&self) -> bool {
        let is_fence = || matches!(self.cells[0].trim(), "```" | "```csv" | "```tsv");
        self.fault.is_none() && (self.extent() == 0 || (self.extent() == 1 && is_fence()))
    }

    /// Programs put no space beside a delimiter, and writers do.
    pub fn reads_as_prose(&self) -> bool {
        self.cells.windows(2).any(|pair| pair[0].ends_with(' ') || pair[1].starts_with(' '))
    }
}

pub fn csv_line(cells: impl IntoIterator<Item = impl AsRef<[u8]>>, delimiter: u8) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(cells).expect("writing to memory does not fail");
    writer.into_inner().expect("writing to memory does not fail")
}
