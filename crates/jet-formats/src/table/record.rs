//! One row of a table: its cells, and what is wrong with it.

use std::io::{self, Read};

use super::cell::{Cell, CellReader};
use crate::decoding::UTF8_MARK;
use crate::options::Quotes;
use crate::text::Text;

/// As many as a spreadsheet has.
pub const MAX_COLUMNS: usize = 16_384;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    TooLong,
    TooWide,
    UnclosedQuote,
    NotText,
    /// Its lines are as likely to be rows with stray quotes.
    MayBeRows,
}

#[derive(Debug, Default)]
pub struct Record {
    pub line: u64,
    pub last_line: u64,
    /// The number that a spreadsheet shows beside it, once its table has counted.
    pub sheet_row: u64,
    /// As far as they could be read.
    pub cells: Vec<String>,
    pub fault: Option<Fault>,
    /// Its lines could be rows with stray quotes, though that is the less likely reading.
    pub is_suspect: bool,
    /// As it stands in the input, if that is wanted.
    pub verbatim: Option<String>,
}

impl Record {
    /// Its width without the empty cells that spreadsheets pad short rows with.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// An empty row, or the Markdown fence that comes along when a table is copied from a chat.
    pub fn is_filler(&self) -> bool {
        match self.extent() {
            _ if self.fault.is_some() => false,
            0 => true,
            1 => matches!(self.cells[0].trim(), "```" | "```csv" | "```tsv"),
            _ => false,
        }
    }
}

/// What the rows so far have shown of how their writer treats quotes.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    escapes_with_backslash: bool,
    /// No program that quotes cells leaves a quote outside quotes.
    has_stray_quotes: bool,
}

pub struct RecordReader {
    pub cells: CellReader,
    pub delimiter: Option<u8>,
    pub habits: Habits,
    /// The number of the table's columns, once that is known.
    pub width: Option<usize>,
    pub max_bytes: usize,
    quotes: Quotes,
}

/// How much the lines inside one record look like rows of their own.
enum Likeness {
    Unlike,
    SameWidth,
    /// Also, a column such as the ids' holds the same kind of text on each line.
    SameKind,
    /// Also, that column repeats one word or counts the lines.
    Rows,
}

impl RecordReader {
    pub fn new(delimiter: Option<u8>, quotes: Quotes, max_bytes: usize) -> Self {
        let cells = CellReader::new(delimiter);
        Self { cells, delimiter, habits: Habits::default(), width: None, quotes, max_bytes }
    }

    /// Prefers backslashes as escapes if they alone explain every quote of `sample`.
    pub fn learn_escapes(&mut self, sample: &[u8]) -> io::Result<()> {
        let is_explained_by = |quotes| -> io::Result<bool> {
            let mut reader = Self::new(self.delimiter, quotes, self.max_bytes);
            let mut text = Text::of_decoded(sample, 1);
            while !reader.habits.has_stray_quotes && reader.read(&mut text)?.is_some() {}
            Ok(!reader.habits.has_stray_quotes)
        };
        self.habits.escapes_with_backslash = self.quotes == Quotes::Auto
            && sample.windows(2).any(|pair| pair == b"\\\"")
            && !is_explained_by(Quotes::Doubled)?
            && is_explained_by(Quotes::Backslash)?;
        Ok(())
    }

    /// Consumes one record and its line end. A broken record costs one line.
    pub fn read(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        // Files joined end to end keep their byte-order marks.
        text.skip_prefix(UTF8_MARK)?;
        if text.peek(0)?.is_none() {
            return Ok(None);
        }
        let (mut record, mut end) = self.split(text, self.quotes)?;
        if self.quotes == Quotes::Auto && record.fault.is_none() {
            match (self.likeness(&text.ahead()[..end]), self.may_be_unquoted()) {
                (Likeness::Unlike, _) | (Likeness::SameWidth, false) => {}
                (_, true) if self.habits.has_stray_quotes => {
                    (record, end) = self.split(text, Quotes::None)?;
                }
                (Likeness::Rows, true) => (record, end) = self.split(text, Quotes::None)?,
                (Likeness::SameKind, true) => record.fault = Some(Fault::MayBeRows),
                _ => record.is_suspect = true,
            }
        }
        let written = text.is_verbatim().then(|| text.ahead()[..end].to_vec());
        text.advance(end);
        record.last_line = text.line();
        text.skip_line()?;
        record.verbatim = written.and_then(|written| text.verbatim(record.line, &written));
        Ok(Some(record))
    }

    /// Much tab-separated text has no quoting at all, and its quotes need not come in pairs.
    fn may_be_unquoted(&self) -> bool {
        self.delimiter == Some(b'\t') && self.quotes == Quotes::Auto
    }

    /// The record that is ahead, and where reading it stopped.
    fn split(&mut self, text: &mut Text<impl Read>, quotes: Quotes) -> io::Result<(Record, usize)> {
        let limit = self.max_bytes + 1;
        let mut record = Record { line: text.line(), ..Record::default() };
        let mut start = 0;
        loop {
            // After a stray quote, another must not take in the next line.
            let quotes =
                if record.fault == Some(Fault::UnclosedQuote) { Quotes::None } else { quotes };
            let (Cell { content, end }, fault) = self.read_cell(text, start, limit, quotes)?;
            if end >= limit || record.cells.len() == MAX_COLUMNS {
                record.fault = Some(if end >= limit { Fault::TooLong } else { Fault::TooWide });
                return Ok((record, end));
            }
            record.fault = record.fault.or(fault);
            record.cells.push(String::from_utf8(content).unwrap_or_else(|damaged| {
                record.fault.get_or_insert(Fault::NotText);
                String::from_utf8_lossy(damaged.as_bytes()).into_owned()
            }));
            if matches!(text.peek(end)?, None | Some(b'\n')) {
                return Ok((record, end));
            }
            start = end + 1;
        }
    }

    /// A cell, and what is wrong with its quotes.
    fn read_cell(
        &mut self,
        text: &mut Text<impl Read>,
        start: usize,
        limit: usize,
        quotes: Quotes,
    ) -> io::Result<(Cell, Option<Fault>)> {
        let styles: &[Quotes] = match quotes {
            Quotes::Auto if self.habits.escapes_with_backslash => {
                &[Quotes::Backslash, Quotes::Doubled]
            }
            Quotes::Auto => &[Quotes::Doubled, Quotes::Backslash],
            _ => &[quotes],
        };
        for &style in styles {
            let Some(cell) = self.cells.quoted(text, start, limit, style)? else { continue };
            let is_unsettled = quotes == Quotes::Auto && style == Quotes::Doubled;
            let escaped = match is_unsettled && cell.content.ends_with(b"\\") {
                true => self.cells.quoted(text, start, limit, Quotes::Backslash)?,
                false => None,
            };
            // As in `"5\", wide"`, whose last quote would otherwise be a stray one.
            let escaped = escaped.filter(|it| {
                it.end > cell.end && !self.ends_at_an_opening(&text.ahead()[..it.end])
            });
            self.habits.escapes_with_backslash |= style == Quotes::Backslash || escaped.is_some();
            return Ok((escaped.unwrap_or(cell), None));
        }
        let cell = self.cells.bare(text, start, limit)?;
        let count = cell.content.iter().filter(|&&byte| byte == b'"').count();
        self.habits.has_stray_quotes |= count > 0;
        let opens = quotes != Quotes::None && cell.content.trim_ascii_start().starts_with(b"\"");
        let is_unclosed = opens && count % 2 == 1 && !self.may_be_unquoted();
        Ok((cell, is_unclosed.then_some(Fault::UnclosedQuote)))
    }

    /// Whether the last quote of `written` stands where a cell starts.
    fn ends_at_an_opening(&self, written: &[u8]) -> bool {
        let before = written.iter().rev().filter(|&&byte| byte != b' ').nth(1).copied();
        before == self.delimiter || before == Some(b'\n')
    }

    /// Two stray quotes on different lines make a valid cell of all that lies between them.
    fn likeness(&self, written: &[u8]) -> Likeness {
        let Some(delimiter) = self.delimiter.filter(|_| written.contains(&b'\n')) else {
            return Likeness::Unlike;
        };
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
