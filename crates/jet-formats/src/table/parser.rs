//! Splits a table's text into cells.
//!
//! The `csv` crate's reader accepts anything: it drops the quotes of `"So" he said`, and lets a quote
//! that is never closed swallow the rest of the file. So Jet gives its parser one quoted cell at a
//! time, and takes the result only if quoting it again gives the same bytes. Other quotes are text.

use std::io::{self, Read};

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use jet_core::{Error, ErrorCode, Setting, failure};

use super::row::{MAX_COLUMNS, TableRow};
use crate::faults::{checked_text, too_long};
use crate::options::Quotes;
use crate::text::{Text, Wait};

/// The delimiter of a table with one column. Decoded text has none of these.
pub const NO_DELIMITER: u8 = b'\r';

/// How a table is written. Under [`Quotes::Auto`], its rows so far show the last two.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub delimiter: u8,
    pub quotes: Quotes,
    pub escapes_with_backslash: bool,
    /// No program that quotes cells leaves a quote outside quotes.
    pub has_stray_quotes: bool,
}

/// Its content, and the offset of the delimiter or line end after it, of the input's end, or of the limit.
type Cell = (Vec<u8>, usize);

/// How much the lines inside one row look like rows of their own.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Unlike,
    SameWidth,
    /// Also, a column such as the ids' holds the same kind of text on each line.
    SameKind,
    /// Also, that column repeats one word or counts the lines.
    Rows,
}

pub struct Parser {
    pub dialect: Dialect,
    /// The number of the table's columns, once that is known.
    pub width: Option<usize>,
    /// As a spreadsheet numbers them: a row counts once, however many lines it has.
    pub rows_read: u64,
    /// Whether a quote has been followed to the end of the text without being closed.
    pub has_run_out: bool,
    max_bytes: usize,
    doubled: Reader,
    backslash: Reader,
}

impl Parser {
    pub fn new(dialect: Dialect, max_bytes: usize) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(dialect.delimiter);
        let doubled = builder.build();
        let backslash = builder.double_quote(false).escape(Some(b'\\')).build();
        Self {
            dialect,
            width: None,
            rows_read: 0,
            has_run_out: false,
            max_bytes,
            doubled,
            backslash,
        }
    }

    /// Consumes one row and its line end. A broken row costs one line.
    pub fn read(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<TableRow>> {
        text.skip_mark()?;
        if text.peek(0)?.is_none() {
            return Ok(None);
        }
        self.rows_read += 1;
        let (mut row, mut end) = self.split(text, self.dialect.quotes)?;
        if self.dialect.quotes == Quotes::Auto && row.fault.is_none() {
            match (self.likeness(&text.ahead()[..end]), self.may_be_unquoted()) {
                (Likeness::Unlike, _) | (Likeness::SameWidth, false) => {}
                (likeness, true) if likeness == Likeness::Rows || self.dialect.has_stray_quotes => {
                    (row, end) = self.split(text, Quotes::None)?;
                }
                (Likeness::SameKind, true) => row.fault = Some(one_row_or_several()),
                _ => row.is_suspect = true,
            }
        }
        let written = text.ahead()[..end].to_vec();
        text.advance(end);
        (row.last_line, row.number) = (text.line(), self.rows_read);
        text.skip_line()?;
        row.verbatim = text.verbatim(row.line, &written);
        text.restore_line_ends(row.line, &mut row.cells);
        Ok(Some(row))
    }

    /// Much tab-separated text has no quoting at all, and its quotes need not come in pairs.
    fn may_be_unquoted(&self) -> bool {
        self.dialect.delimiter == b'\t' && self.dialect.quotes == Quotes::Auto
    }

    /// The row that is ahead, and where reading it stopped.
    fn split(
        &mut self,
        text: &mut Text<impl Read>,
        mut quotes: Quotes,
    ) -> io::Result<(TableRow, usize)> {
        let (limit, delimiter) = (self.max_bytes + 1, self.dialect.delimiter);
        let mut row = TableRow { line: text.line(), ..TableRow::default() };
        let mut start = 0;
        loop {
            let opening =
                text.find(start, limit, Wait::Always, |it| it != b' ' || it == delimiter)?;
            let opens =
                quotes != Quotes::None && opening < limit && text.peek(opening)? == Some(b'"');
            let quoted = if opens { self.quoted(text, opening, limit)? } else { None };
            let is_bare = quoted.is_none();
            let (content, end) = quoted.map_or_else(|| bare(text, start, limit, delimiter), Ok)?;
            let strays = content.iter().filter(|&&byte| is_bare && byte == b'"').count();
            self.dialect.has_stray_quotes |= strays > 0;
            if opens && strays % 2 == 1 && !self.may_be_unquoted() {
                row.fault.get_or_insert_with(unclosed_quote);
                // Another stray quote must not take in the next line.
                quotes = Quotes::None;
            }
            if end >= limit || row.cells.len() == MAX_COLUMNS {
                let too_wide = failure!(LimitExceeded, "more than {MAX_COLUMNS} columns");
                row.fault = Some(if end >= limit { too_long(self.max_bytes) } else { too_wide });
                return Ok((row, end));
            }
            let (cell, fault) = checked_text(content, ErrorCode::InvalidRequest);
            row.cells.push(cell);
            row.fault = row.fault.or(fault);
            if text.peek(end)? != Some(delimiter) {
                return Ok((row, end));
            }
            start = end + 1;
        }
    }

    /// The cell whose quote is at `opening`, if it is properly quoted.
    fn quoted(
        &mut self,
        text: &mut Text<impl Read>,
        opening: usize,
        limit: usize,
    ) -> io::Result<Option<Cell>> {
        let Dialect { delimiter, quotes, escapes_with_backslash, .. } = self.dialect;
        let tries_backslash_first = quotes == Quotes::Backslash || escapes_with_backslash;
        let first = self.quoted_as(text, opening, limit, tries_backslash_first)?;
        // As in `"5\", wide"`, whose last quote would otherwise be a stray one.
        let may_go_on = |(content, _): &Cell| !tries_backslash_first && content.ends_with(b"\\");
        if quotes != Quotes::Auto || first.as_ref().is_some_and(|it| !may_go_on(it)) {
            return Ok(first);
        }
        let second = self.quoted_as(text, opening, limit, !tries_backslash_first)?;
        let ends_at_an_opening = |end: usize| {
            let before = text.ahead()[..end].iter().rev().filter(|&&byte| byte != b' ').nth(1);
            before == Some(&delimiter) || before == Some(&b'\n')
        };
        let second = second.filter(|&(_, end)| {
            first.as_ref().is_none_or(|first| end > first.1 && !ends_at_an_opening(end))
        });
        self.dialect.escapes_with_backslash |= second.is_some();
        Ok(second.or(first))
    }

    fn quoted_as(
        &mut self,
        text: &mut Text<impl Read>,
        opening: usize,
        limit: usize,
        has_backslash: bool,
    ) -> io::Result<Option<Cell>> {
        let parser = if has_backslash { &mut self.backslash } else { &mut self.doubled };
        let (mut content, end) = read_field(parser, text, opening, limit)?;
        let written = &text.ahead()[opening + 1..end];
        let padding = written.iter().rev().take_while(|&&byte| byte == b' ').count();
        content.truncate(content.len().saturating_sub(padding));
        let escaped = |&byte: &u8| match (has_backslash, byte) {
            (true, b'"' | b'\\') => [Some(b'\\'), Some(byte)],
            _ => [(byte == b'"').then_some(b'"'), Some(byte)],
        };
        let rewritten = content.iter().flat_map(escaped).flatten().chain([b'"']);
        let is_proper = rewritten.eq(written[..written.len() - padding].iter().copied());
        self.has_run_out |= !is_proper && end == text.ahead().len();
        Ok(is_proper.then_some((content, end)))
    }

    /// Two stray quotes on different lines make a valid cell of all that lies between them.
    fn likeness(&self, written: &[u8]) -> Likeness {
        if !written.contains(&b'\n') {
            return Likeness::Unlike;
        }
        let delimiter = self.dialect.delimiter;
        let cells = |line| <[u8]>::split(line, move |&byte| byte == delimiter);
        let lines = || written.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let width = self.width.or(lines().next().map(|line| cells(line).count()));
        let is_row = |line: &[u8]| line[0] != delimiter;
        if width < Some(2) || !lines().all(|it| is_row(it) && Some(cells(it).count()) == width) {
            return Likeness::Unlike;
        }
        let beside_quote = |line| match written[0] {
            b'"' => cells(line).next_back(),
            _ => cells(line).next(),
        };
        let column = || lines().filter_map(beside_quote);
        let pairs = || column().zip(column().skip(1));
        let is_word = |cell: &[u8]| !cell.is_empty() && cell.iter().all(u8::is_ascii_alphanumeric);
        if pairs().all(|(a, b)| (a == b && is_word(a)) || is_next_number(a, b)) {
            Likeness::Rows
        } else if pairs().all(|(above, below)| Kind::of(above) == Kind::of(below)) {
            Likeness::SameKind
        } else {
            Likeness::SameWidth
        }
    }
}

/// As `T10` is after `T9`.
fn is_next_number(above: &[u8], below: &[u8]) -> bool {
    fn parts(id: &[u8]) -> Option<(&[u8], u64)> {
        let (prefix, digits) = id.split_at(id.iter().position(u8::is_ascii_digit)?);
        Some((prefix, str::from_utf8(digits).ok()?.parse().ok()?))
    }
    let next = parts(above).and_then(|(prefix, number)| Some((prefix, number.checked_add(1)?)));
    next.is_some() && next == parts(below)
}

/// The sorts of character in a cell, which most cells of one column share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    pub has_digit: bool,
    pub has_letter: bool,
    has_space: bool,
}

impl Kind {
    pub fn of(cell: impl AsRef<[u8]>) -> Self {
        let cell = cell.as_ref().trim_ascii();
        Self {
            has_digit: cell.iter().any(u8::is_ascii_digit),
            has_letter: cell.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()),
            has_space: cell.contains(&b' '),
        }
    }

    /// A number, a date or an id.
    pub fn is_code(self) -> bool {
        self.has_digit && !self.has_space
    }
}

/// The cell at `start`, with any quotes as text.
fn bare(text: &mut Text<impl Read>, start: usize, limit: usize, delimiter: u8) -> io::Result<Cell> {
    let end = text.find(start, limit, Wait::Always, |byte| byte == delimiter || byte == b'\n')?;
    Ok((text.ahead()[start..end].to_vec(), end))
}

fn read_field(
    parser: &mut Reader,
    text: &mut Text<impl Read>,
    start: usize,
    limit: usize,
) -> io::Result<Cell> {
    let (mut content, mut end, mut piece) = (Vec::new(), start, [0; 256]);
    parser.reset();
    while end < limit && text.peek(end)?.is_some() {
        let input = &text.ahead()[end..limit.min(text.ahead().len())];
        let (result, read, written) = parser.read_field(input, &mut piece);
        content.extend_from_slice(&piece[..written]);
        end += read;
        if let ReadFieldResult::Field { .. } = result {
            return Ok((content, end - 1));
        }
    }
    Ok((content, end))
}

fn unclosed_quote() -> Error {
    failure!(
        InvalidRequest,
        "a cell opens a quote and does not close it; inside quotes, write a quote as \"\", or read \
         every quote as text with ",
        Setting::Quotes.set_to(Quotes::None),
    )
}

fn one_row_or_several() -> Error {
    failure!(
        InvalidRequest,
        "quotes join this line to later ones, which could also be rows of their own; give ",
        Setting::Quotes.set_to(Quotes::Doubled),
        " for one row, or ",
        Setting::Quotes.set_to(Quotes::None),
        " for several",
    )
}
