//! Reads one cell with the `csv` crate's parser, and checks its quotes.
//!
//! That parser accepts anything: it drops the quotes of `"So" he said`, and lets a quote that is
//! never closed swallow the rest of the file. So Jet drives it a cell at a time, and takes a cell
//! as quoted only if quoting its content again gives the same bytes.

use std::io::{self, Read};

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use crate::options::Quotes;
use crate::text::{Text, Wait};

/// The delimiter of a table with one column. Decoded text has none of these.
const NO_DELIMITER: u8 = b'\r';

pub struct Cell {
    pub content: Vec<u8>,
    /// The offset of the delimiter or line end after it, of the input's end, or of the limit.
    pub end: usize,
}

pub struct CellReader {
    delimiter: u8,
    /// Each is built on first use, which takes longer than reading many rows.
    doubled: Option<Reader>,
    backslash: Option<Reader>,
    bare: Option<Reader>,
    /// Whether a quote has been followed to the end of the text without being closed.
    pub has_run_out: bool,
}

impl CellReader {
    pub fn new(delimiter: Option<u8>) -> Self {
        let delimiter = delimiter.unwrap_or(NO_DELIMITER);
        Self { delimiter, doubled: None, backslash: None, bare: None, has_run_out: false }
    }

    /// The cell at `start`, if it is properly quoted in this way. Spaces may surround it.
    pub fn quoted(
        &mut self,
        text: &mut Text<impl Read>,
        start: usize,
        limit: usize,
        quotes: Quotes,
    ) -> io::Result<Option<Cell>> {
        let is_content = |byte| byte != b' ' || byte == self.delimiter;
        let opening = text.find(start, limit, Wait::Always, is_content)?;
        if quotes == Quotes::None || opening >= limit || text.peek(opening)? != Some(b'"') {
            return Ok(None);
        }
        let mut cell = self.parse(text, opening, limit, quotes)?;
        let written = &text.ahead()[opening + 1..cell.end];
        let padding = written.iter().rev().take_while(|&&byte| byte == b' ').count();
        cell.content.truncate(cell.content.len().saturating_sub(padding));
        let escaped = |&byte: &u8| {
            let escape = match (quotes, byte) {
                (Quotes::Backslash, b'"' | b'\\') => Some(b'\\'),
                (_, b'"') => Some(b'"'),
                _ => None,
            };
            escape.into_iter().chain([byte])
        };
        let rewritten = cell.content.iter().flat_map(escaped).chain([b'"']);
        let is_proper = rewritten.eq(written[..written.len() - padding].iter().copied());
        self.has_run_out |= !is_proper && cell.end == text.ahead().len();
        Ok(is_proper.then_some(cell))
    }

    /// The cell at `start`, with any quotes as text.
    pub fn bare(
        &mut self,
        text: &mut Text<impl Read>,
        start: usize,
        limit: usize,
    ) -> io::Result<Cell> {
        self.parse(text, start, limit, Quotes::None)
    }

    fn parse(
        &mut self,
        text: &mut Text<impl Read>,
        start: usize,
        limit: usize,
        quotes: Quotes,
    ) -> io::Result<Cell> {
        let parser = match quotes {
            Quotes::Backslash => &mut self.backslash,
            Quotes::None => &mut self.bare,
            _ => &mut self.doubled,
        };
        let parser = parser.get_or_insert_with(|| {
            let is_escaped = quotes == Quotes::Backslash;
            ReaderBuilder::new()
                .delimiter(self.delimiter)
                .terminator(Terminator::Any(b'\n'))
                .quoting(quotes != Quotes::None)
                .double_quote(!is_escaped)
                .escape(is_escaped.then_some(b'\\'))
                .build()
        });
        let mut piece = [0; 256];
        parser.reset();
        // At the start of a record the parser would skip a line end, which here ends an empty cell.
        parser.read_field(&[self.delimiter], &mut piece);
        let mut cell = Cell { content: Vec::new(), end: start };
        while cell.end < limit && text.peek(cell.end)?.is_some() {
            let input = &text.ahead()[cell.end..limit.min(text.ahead().len())];
            let (result, read, written) = parser.read_field(input, &mut piece);
            cell.content.extend_from_slice(&piece[..written]);
            cell.end += read;
            if let ReadFieldResult::Field { .. } = result {
                cell.end -= 1;
                break;
            }
        }
        Ok(cell)
    }
}
