//! Chooses a table's dialect and header from its first lines, or says what would settle them. The
//! delimiter is the one that splits most of those lines as it splits the header.

use std::io::{self, Read};

use jet_core::{Setting, phrase};

use super::header;
use super::parser::{Dialect, NO_DELIMITER, Parser};
use super::row::TableRow;
use crate::faults::unusable;
use crate::names::same_name;
use crate::options::{Delimiter, Header, InputFormat, Quotes, ReadOptions};
use crate::text::{Text, Wait};

pub const SAMPLE_LINES: usize = 50;
pub const SAMPLE_BYTES: usize = 1024 * 1024;
const DELIMITERS: [u8; 4] = *b",;\t|";

/// A table's first lines as one dialect splits them.
pub struct Layout {
    pub dialect: Dialect,
    /// The header, or the first row if there is none, and the rows below.
    pub rows: Vec<TableRow>,
    /// Whether the header has the columns that the user has named.
    pub has_names: bool,
    /// An earlier row that could as well be the header.
    other_header: Option<TableRow>,
}

impl Layout {
    /// Consumes nothing.
    pub fn detect(text: &mut Text<impl Read>, options: &ReadOptions) -> io::Result<Self> {
        // A header and a row.
        let length = sample_length(text, 2)?;
        Self::of_start(text, length, options)
    }

    /// Of a table whose cells are already apart, from its first rows that are not empty.
    pub fn of_cells(rows: Vec<TableRow>, options: &ReadOptions) -> io::Result<Self> {
        Self::of_rows(rows, Dialect { delimiter: b',', ..Dialect::default() }, options).settled()
    }

    /// From the `length` bytes that are ahead.
    pub fn of_start(
        text: &Text<impl Read>,
        length: usize,
        options: &ReadOptions,
    ) -> io::Result<Self> {
        let read = |delimiter| {
            let mut dialect = Dialect { delimiter, quotes: options.quotes, ..Dialect::default() };
            let doubled = Self::read(text, length, dialect, options)?;
            if options.quotes != Quotes::Auto || !doubled.dialect.has_stray_quotes {
                return Ok(doubled);
            }
            // As in `"5\", wide"`, backslashes may explain every quote.
            dialect.escapes_with_backslash = true;
            let escaped = Self::read(text, length, dialect, options)?;
            Ok(if escaped.dialect.has_stray_quotes { doubled } else { escaped })
        };
        let mut layout = read(options.delimiter.map_or(NO_DELIMITER, u8::from))?;
        if options.delimiter.is_none() {
            let present = DELIMITERS.into_iter().filter(|it| text.ahead()[..length].contains(it));
            layout = choose(present.map(read).collect::<io::Result<_>>()?, layout, options)?;
        }
        layout.settled()
    }

    fn settled(self) -> io::Result<Self> {
        let Some(first) = &self.other_header else { return Ok(self) };
        let (line, later) = (first.line, self.rows[0].line);
        let (names, cells) = (first.extent(), self.rows[0].extent());
        let remedy = match first.cells.len() {
            width if width > 1 && width < cells => phrase!("add the names that it lacks"),
            _ => phrase!("give ", Setting::HeaderLine.set_to(line)),
        };
        Err(unusable(phrase!(
            "line {line} names {names} of the {cells} columns that start on line {later}; if it is \
             the header, ",
            remedy,
            ", and if it is a title, give ",
            Setting::HeaderLine.set_to(later),
        )))
    }

    fn read(
        text: &Text<impl Read>,
        length: usize,
        mut dialect: Dialect,
        options: &ReadOptions,
    ) -> io::Result<Self> {
        let is_cut = !text.has_ended() || length < text.ahead().len();
        let mut sample = Text::of_decoded(&text.ahead()[..length], text.line());
        let mut parser = Parser::new(dialect, options.max_line_bytes);
        let mut rows = Vec::new();
        while let Some(row) = parser.read(&mut sample)? {
            // The sample may end inside a quoted cell, which then only seems broken.
            if is_cut && parser.has_run_out {
                rows.extend(rows.is_empty().then_some(row));
                break;
            }
            dialect = parser.dialect;
            rows.extend(Some(row).filter(|row| !row.is_filler()));
        }
        Ok(Self::of_rows(rows, dialect, options))
    }

    fn of_rows(mut rows: Vec<TableRow>, dialect: Dialect, options: &ReadOptions) -> Self {
        let names = options.columns.names();
        let has_names = |row: &TableRow| {
            let has = |name: &&str| row.cells.iter().any(|cell| same_name(cell, name));
            !names.is_empty() && names.iter().all(has)
        };
        let (at, is_sure) = match (options.header, rows.iter().position(has_names)) {
            (Header::Detect, Some(named)) => (named, true),
            (Header::Detect, None) => header::find(&rows),
            _ => (0, true),
        };
        let other_header = rows.drain(..at).next().filter(|_| !is_sure);
        Self { dialect, has_names: rows.first().is_some_and(has_names), rows, other_header }
    }

    /// How many rows are split as the header is.
    fn fitting(&self) -> usize {
        self.rows.iter().filter(|row| row.fault.is_none() && row.fits(&self.rows[0])).count()
    }

    pub fn is_regular(&self) -> bool {
        self.fitting() * 2 > self.rows.len()
    }
}

/// A table of one column has no delimiter, and its commas are text.
fn choose(
    mut layouts: Vec<Layout>,
    one_column: Layout,
    options: &ReadOptions,
) -> io::Result<Layout> {
    layouts.retain(|layout| {
        // Rows may lack their last cells, so a header is proof enough unless it reads as a sentence.
        let is_proof = |row: &TableRow| options.header != Header::Absent && !row.reads_as_prose();
        let is_split =
            |row: &TableRow| row.cells.len() > 1 && (is_proof(row) || layout.is_regular());
        layout.rows.first().is_some_and(is_split) && (layout.has_names || !one_column.has_names)
    });
    let rank = |layout: &Layout| {
        let is_sure = layout.is_regular() && layout.other_header.is_none();
        let is_tight = !layout.rows[0].reads_as_prose();
        let is_expected = options.format == InputFormat::Tsv && layout.dialect.delimiter == b'\t';
        (layout.has_names, is_sure, is_sure && is_tight, layout.fitting(), is_tight, is_expected)
    };
    layouts.sort_by_key(rank);
    if let [.., second, best] = &layouts[..]
        && rank(second) == rank(best)
    {
        let [one, other] = [second, best].map(|it| Delimiter::quoted(it.dialect.delimiter));
        let doubt = phrase!("its columns could be split at {one} or at {other}; choose with ");
        return Err(unusable(doubt.then(Setting::Delimiter)));
    }
    Ok(layouts.pop().unwrap_or(one_column))
}

/// Waits for the `fewest` lines. A stream that then goes quiet is judged on what it sent.
pub fn sample_length(text: &mut Text<impl Read>, fewest: usize) -> io::Result<usize> {
    let (mut length, mut lines) = (0, 0);
    while lines < SAMPLE_LINES {
        let wait = if lines < fewest { Wait::Always } else { Wait::UntilQuiet };
        let end = text.find(length, SAMPLE_BYTES, wait, |byte| byte == b'\n')?;
        if end >= SAMPLE_BYTES || end == text.ahead().len() {
            return Ok(end);
        }
        lines += usize::from(end > length);
        length = end + 1;
    }
    Ok(length)
}
