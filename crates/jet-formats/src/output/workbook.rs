//! Answers as an Excel workbook.

use std::fs::File;
use std::io;

use chrono::NaiveTime;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::table::Column;
use crate::faults::unusable;
use crate::typed::cell::{Cell, ColumnType};

/// In UTF-16 units, as Excel counts.
const MAX_CELL_LENGTH: usize = 32_767;
const CUT: &str = " [cut]";
const DOUBTFUL: &str = "#FFF2CC";
/// In characters.
const WIDTHS: [usize; 2] = [10, 60];

/// None if a cell can hold the text as it is.
pub fn cut_to_fit(text: &str) -> Option<String> {
    let mut length = CUT.len();
    let fits = |c: &char| {
        length += c.len_utf16();
        length <= MAX_CELL_LENGTH
    };
    // No text has more UTF-16 units than bytes, so most need no counting.
    (text.len() > MAX_CELL_LENGTH && text.encode_utf16().count() > MAX_CELL_LENGTH)
        .then(|| text.chars().take_while(fits).collect::<String>() + CUT)
}

/// The rows that are filled in the column `check` are coloured.
pub fn write(
    file: &mut File,
    columns: &[Column],
    check: Option<usize>,
    rows: impl Iterator<Item = io::Result<Vec<String>>>,
) -> io::Result<()> {
    let failed = |cause: XlsxError| match cause {
        XlsxError::IoError(cause) => cause,
        XlsxError::RowColumnLimitError => {
            unusable("a sheet has at most 1,048,576 rows and 16,384 columns")
        }
        other => unusable(other.to_string()),
    };
    let mut book = Workbook::new();
    let sheet = book.add_worksheet_with_constant_memory().map_err(failed)?;
    for (column, at) in columns.iter().zip(0..) {
        sheet.write_with_format(0, at, &column.name, &Format::new().set_bold()).map_err(failed)?;
        sheet
            .set_column_width(at, (column.width + 3).clamp(WIDTHS[0], WIDTHS[1]) as f64)
            .map_err(failed)?;
    }
    let styles = [Format::new(), Format::new().set_background_color(DOUBTFUL)].map(Style::new);
    let mut last = 0;
    for cells in rows {
        let cells = cells?;
        last += 1;
        let style = &styles[usize::from(check.is_some_and(|at| !cells[at].is_empty()))];
        for ((text, column), at) in cells.iter().zip(columns).zip(0..) {
            style
                .write(sheet, last, at, column.kind.unwrap_or(ColumnType::Text).read(text))
                .map_err(failed)?;
        }
    }
    sheet.set_freeze_panes(1, 0).map_err(failed)?;
    sheet.autofilter(0, 0, last, columns.len() as u16 - 1).map_err(failed)?;
    book.save_to_writer(file).map_err(failed)
}

/// The formats of one row's cells.
struct Style {
    plain: Format,
    text: Format,
    integer: Format,
    date: Format,
    timestamp: Format,
}

impl Style {
    fn new(plain: Format) -> Self {
        let shown_as = |pattern| plain.clone().set_num_format(pattern);
        Self {
            // Without the prefix, editing `=x` or `007` would make a formula or a number of it.
            text: plain.clone().set_quote_prefix(),
            // By itself Excel shows a long id with an exponent.
            integer: shown_as("0"),
            date: shown_as("yyyy-mm-dd"),
            timestamp: shown_as("yyyy-mm-dd hh:mm:ss"),
            plain,
        }
    }

    fn write(&self, sheet: &mut Worksheet, row: u32, at: u16, cell: Cell) -> Result<(), XlsxError> {
        match cell {
            Cell::Empty => sheet.write_blank(row, at, &self.plain),
            Cell::Boolean(value) => sheet.write_with_format(row, at, value, &self.plain),
            Cell::Number(value) => {
                let is_long = value.abs() >= 1e11 && value.fract() == 0.0;
                sheet.write_with_format(
                    row,
                    at,
                    value,
                    if is_long { &self.integer } else { &self.plain },
                )
            }
            Cell::Timestamp(value) => {
                let format =
                    if value.time() == NaiveTime::MIN { &self.date } else { &self.timestamp };
                sheet.write_with_format(row, at, &value, format)
            }
            Cell::Text(text) => {
                let format =
                    if text.starts_with(char::is_alphabetic) { &self.plain } else { &self.text };
                sheet.write_string_with_format(row, at, text, format)
            }
        }
        .map(drop)
    }
}
