//! The records of a CSV or TSV file.

mod header;
mod layout;
mod parser;
mod skipped;

use std::io::{self, Read};

use jet_core::{Error, Setting, failure, phrase};

use self::layout::Layout;
use self::parser::{CsvRow, NO_DELIMITER, Parser};
use self::skipped::Reason;
pub use self::skipped::Skipped;
use crate::faults::unusable;
use crate::notices::{Notices, Topic};
use crate::options::{Delimiter, Header, InputFormat, Quotes, ReadOptions};
use crate::record::{Content, Record};
use crate::text::{Text, Wait};

/// What goes above the rows of a table that is read verbatim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    /// The header as it stands in the input. It is empty if there is none.
    pub line: String,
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
    parser: Parser,
    notices: Notices,
    /// The row that showed how wide a table with no header is.
    first_row: Option<CsvRow>,
    has_header: bool,
}

impl Table {
    /// Reads up to and including the header.
    pub fn open(text: &mut Text<impl Read>, options: &ReadOptions) -> io::Result<Self> {
        let delimiter = options.delimiter.or(take_separator_line(text)?);
        let start = text.line();
        let wanted_line = if let Header::OnLine(line) = options.header { line } else { 1 };
        while text.line() < wanted_line && text.peek(0)?.is_some() {
            text.skip_line()?;
        }
        let Layout { dialect, rows, .. } =
            Layout::detect(text, &ReadOptions { delimiter, ..options.clone() })?;
        let mut parser = Parser::new(dialect, options.max_line_bytes);
        parser.rows_read = text.line() - start;
        let mut has_title = false;
        let first = loop {
            match parser.read(text)? {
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
        parser.width = Some(first.cells.len());
        let heading = first.verbatim.clone().map(|line| Heading {
            line: if has_header { line } else { String::new() },
            has_mark: text.source.has_mark,
            delimiter: match dialect.delimiter {
                NO_DELIMITER if options.format == InputFormat::Tsv => '\t',
                NO_DELIMITER => ',',
                delimiter => delimiter.into(),
            },
        });
        let (header, first_row) = match has_header {
            true => (first.cells, None),
            false => ((1..=first.cells.len()).map(|it| it.to_string()).collect(), Some(first)),
        };
        let sample = sample.into_iter().map(|row| row.cells).collect();
        Ok(Self { heading, header, sample, skipped, parser, notices, first_row, has_header })
    }

    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        if let Some(first) = self.first_row.take() {
            return Ok(Some(self.record(first)));
        }
        while let Some(row) = self.parser.read(text)? {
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

    fn record(&mut self, row: CsvRow) -> Record {
        let (width, extent) = (self.header.len(), row.extent());
        let CsvRow { line, last_line, mut cells, mut fault, is_suspect, verbatim } = row;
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
            let delimiter = char::from(self.parser.dialect.delimiter).to_string();
            cells[width - 1] = cells[width - 1..extent].join(&delimiter);
        }
        cells.resize(width, String::new());
        let content = Content::Cells { cells, are_shifted };
        Record { line, sheet_row: Some(self.parser.rows_read), content, fault, verbatim }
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
