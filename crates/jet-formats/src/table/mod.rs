//! A table's header and records.

mod header;
mod layout;
mod parser;
mod piped;
mod row;
mod skipped;

use std::io::{self, Read};

use itertools::Itertools;
use jet_core::{Error, Setting, failure, phrase};

use self::layout::Layout;
use self::parser::NO_DELIMITER;
pub use self::parser::Parser;
pub use self::piped::is_plain_table;
pub use self::row::{MAX_COLUMNS, TableRow, csv_line};
use self::skipped::Reason;
pub use self::skipped::Skipped;
use crate::faults::unusable;
use crate::notices::{Notices, Topic};
use crate::options::{Delimiter, Header, InputFormat, Quotes, ReadOptions};
use crate::record::{Content, Record};
use crate::text::{Text, Wait};
use crate::typed::TypedRows;

/// What goes above the rows of a table that is read verbatim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    /// The header as it stands in the input. It is empty if there is none.
    pub line: String,
    /// From 1.
    pub line_number: u64,
    pub has_mark: bool,
    pub delimiter: char,
}

pub struct Table {
    pub heading: Option<Heading>,
    /// If the file has none, the columns are numbered.
    pub header: Vec<String>,
    /// Some of the first rows.
    pub sample: Vec<Vec<String>>,
    pub skipped: Skipped,
    delimiter: char,
    notices: Notices,
    /// The row that showed how wide a table with no header is.
    first_row: Option<TableRow>,
    has_header: bool,
    /// The last line of the last row. A workbook leaves its empty rows out.
    pub last_line: u64,
}

impl Table {
    /// Reads up to and including the header. The parser has the rows below.
    pub fn of_text(
        text: &mut Text<impl Read>,
        options: &ReadOptions,
    ) -> io::Result<(Self, Parser)> {
        let delimiter = options.delimiter.or(take_separator_line(text)?);
        let start = text.line();
        while text.line() < options.header.first_line() && text.peek(0)?.is_some() {
            text.skip_line()?;
        }
        let layout = Layout::detect(text, &ReadOptions { delimiter, ..options.clone() })?;
        let mut parser = Parser::new(layout.dialect, options.max_line_bytes);
        parser.rows_read = text.line() - start;
        let mut table = Self::new(layout, || parser.read(text), options)?;
        table.heading.iter_mut().for_each(|heading| heading.has_mark = text.source.has_mark);
        parser.width = Some(table.header.len());
        Ok((table, parser))
    }

    /// The same for a workbook or Parquet. What is read verbatim is CSV.
    pub fn of_cells(rows: TypedRows, options: &ReadOptions) -> io::Result<(Self, TypedRows)> {
        let (first_line, is_verbatim) = (options.header.first_line(), options.is_verbatim);
        let with_text =
            move |row: TableRow| TableRow { verbatim: is_verbatim.then(|| row.to_csv()), ..row };
        let mut rows =
            rows.filter_ok(move |row| row.line >= first_line && !row.is_filler()).map_ok(with_text);
        let (mut sample, mut bytes) = (Vec::new(), 0);
        while sample.len() < layout::SAMPLE_LINES
            && bytes < layout::SAMPLE_BYTES
            && let Some(row) = rows.next().transpose()?
        {
            bytes += row.cells.iter().map(String::len).sum::<usize>();
            sample.push(row);
        }
        let layout = Layout::of_cells(sample.clone(), options)?;
        let mut rows = sample.into_iter().map(Ok).chain(rows);
        Ok((Self::new(layout, || rows.next().transpose(), options)?, Box::new(rows)))
    }

    fn new(
        Layout { dialect, rows, .. }: Layout,
        mut read: impl FnMut() -> io::Result<Option<TableRow>>,
        options: &ReadOptions,
    ) -> io::Result<Self> {
        let mut has_title = false;
        let first = loop {
            match read()? {
                None => return Err(unusable("it has no rows, not even a header")),
                Some(row) if row.is_filler() => {}
                Some(row) if rows.first().is_some_and(|it| row.line < it.line) => has_title = true,
                Some(row) => break row,
            }
        };
        if let Some(fault) = first.fault {
            return Err(unusable(fault.at(format!("line {}", first.line))));
        }
        // The header as the sample has it, whose cells have their line ends as those below do.
        let mut rows = rows.into_iter();
        let sampled = rows.next();
        let sample: Vec<_> = rows.filter(|row| row.fault.is_none()).collect();
        let (notices, skipped) = (Notices::new(&options.notify), Skipped::default());
        if options.header == Header::Detect {
            header::warning(sampled.as_ref().unwrap_or(&first), &sample, has_title)
                .into_iter()
                .for_each(|it| notices.notify.warn(it));
        }
        let has_header = options.header != Header::Absent;
        skipped.add(if has_header { Reason::AboveHeader } else { Reason::Empty }, first.line - 1);
        let delimiter = match dialect.delimiter {
            NO_DELIMITER if options.format == InputFormat::Tsv => '\t',
            NO_DELIMITER => ',',
            delimiter => delimiter.into(),
        };
        let heading = first.verbatim.clone().map(|line| Heading {
            line: if has_header { line } else { String::new() },
            line_number: first.line,
            has_mark: false,
            delimiter,
        });
        let last_line = first.last_line;
        let (header, first_row) = match has_header {
            true => (first.cells, None),
            false => ((1..=first.cells.len()).map(|it| it.to_string()).collect(), Some(first)),
        };
        let sample = sample.into_iter().map(|row| row.cells).collect();
        Ok(Self {
            heading,
            header,
            sample,
            skipped,
            delimiter,
            notices,
            first_row,
            has_header,
            last_line,
        })
    }

    /// `read` gives the rows below the header.
    pub fn next(
        &mut self,
        mut read: impl FnMut() -> io::Result<Option<TableRow>>,
    ) -> io::Result<Option<Record>> {
        if let Some(first) = self.first_row.take() {
            return Ok(Some(self.record(first)));
        }
        while let Some(row) = read()? {
            self.skipped.add(Reason::Empty, row.line.saturating_sub(self.last_line + 1));
            self.last_line = row.last_line;
            let lines = row.last_line - row.line + 1;
            if row.is_filler() {
                self.skipped.add(Reason::Empty, lines);
            } else if self.has_header && self.header.len() > 1 && row.cells == self.header {
                // Exports that were joined end to end repeat their header.
                self.skipped.add(Reason::RepeatedHeader, lines);
            } else {
                return Ok(Some(self.record(row)));
            }
        }
        self.skipped.summary().into_iter().for_each(|summary| self.notices.notify.note(summary));
        Ok(None)
    }

    fn record(&mut self, row: TableRow) -> Record {
        let (width, extent) = (self.header.len(), row.extent());
        let TableRow {
            line,
            last_line,
            number,
            mut cells,
            formulas,
            mut fault,
            is_suspect,
            verbatim,
        } = row;
        if is_suspect {
            self.notices.warn_once(Topic::StrayQuotes, || {
                phrase!(
                    "lines {line} to {last_line} are read as one row, since quotes join them; if \
                     those are text, give ",
                    Setting::Quotes.set_to(Quotes::None),
                )
            });
        }
        let are_shifted = extent > width;
        if are_shifted {
            fault.get_or_insert_with(|| too_many(extent, width));
            // The output keeps all of the row's text, in the columns that there are.
            let delimiter = self.delimiter.to_string();
            cells[width - 1] = cells[width - 1..extent].join(&delimiter);
        }
        cells.resize(width, String::new());
        let content = Content::Cells { cells, are_shifted, formulas };
        Record { line, sheet_row: Some(number), content, fault, verbatim }
    }
}

/// Excel's `sep=;`, which a spreadsheet shows as no row.
fn take_separator_line(text: &mut Text<impl Read>) -> io::Result<Option<Delimiter>> {
    let end = text.find(0, "sep=;?".len(), Wait::Always, |byte| byte == b'\n')?;
    let [b's', b'e', b'p', b'=', byte] = text.ahead()[..end] else { return Ok(None) };
    let Ok(delimiter) = Delimiter::try_from(byte) else { return Ok(None) };
    text.skip_line()?;
    Ok(Some(delimiter))
}

fn too_many(cells: usize, columns: usize) -> Error {
    failure!(
        InvalidRequest,
        "{cells} cells, but the table has {columns} columns; put quotes around a cell that holds \
         the delimiter, or name the header's line with ",
        Setting::HeaderLine,
    )
}
