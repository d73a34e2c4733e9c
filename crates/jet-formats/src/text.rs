//! The decoded input, with `\n` line ends, lookahead and line numbers. Every reader works on this.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};

use jet_core::ErrorCode;
use jet_core::wire::Mode;

use crate::decoding::{Decoded, UTF8_MARK};
use crate::faults::{checked_text, unusable};
use crate::options::{InputFormat, ReadOptions};

const CHUNK_BYTES: usize = 16 * 1024;

/// Whether to keep waiting when the source reports that its writer has gone quiet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Always,
    UntilQuiet,
}

/// Reads from its source only when asked for a byte that it does not have, so that a complete line
/// on a stream is never held back.
pub struct Text<R> {
    pub source: Decoded<R>,
    buffer: Vec<u8>,
    position: usize,
    ended: bool,
    after_carriage_return: bool,
    line: u64,
    lines_read: u64,
    bytes_read: u64,
    is_verbatim: bool,
    /// The line ends that were not `\n`, by line, from the last row's on. They are kept for a table,
    /// or if rows are wanted verbatim.
    line_ends: Option<BTreeMap<u64, &'static str>>,
}

impl Text<io::Empty> {
    /// Text that another `Text` has already decoded.
    pub fn of_decoded(text: &[u8], line: u64) -> Self {
        let empty = Self::new(io::empty(), &ReadOptions::requests(Mode::Text));
        Self { buffer: text.to_vec(), ended: true, line, ..empty }
    }
}

impl<R: Read> Text<R> {
    pub fn new(source: R, options: &ReadOptions) -> Self {
        let is_table =
            matches!(options.format, InputFormat::Csv | InputFormat::Tsv) || options.may_be_table;
        Self {
            source: Decoded::new(source, options),
            buffer: Vec::new(),
            position: 0,
            ended: false,
            after_carriage_return: false,
            line: 1,
            lines_read: 0,
            bytes_read: 0,
            is_verbatim: options.is_verbatim,
            line_ends: (options.is_verbatim || is_table).then(BTreeMap::new),
        }
    }

    /// The number of the line that the next byte is on.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the source has nothing more than what is [`ahead`](Self::ahead).
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// About how many of the source's bytes have been consumed.
    pub fn bytes_consumed(&self) -> u64 {
        let consumed = self.bytes_read.saturating_sub(self.ahead().len() as u64);
        if self.source.is_utf16() { 2 * consumed } else { consumed }
    }

    /// The bytes that have been read and not consumed.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    /// All that is left, unless that is more than `max_bytes`.
    pub fn into_rest(mut self, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
        let length = self.find(0, max_bytes.saturating_add(1), Wait::Always, |_| false)?;
        self.buffer.drain(..self.position);
        Ok((length <= max_bytes).then_some(self.buffer))
    }

    /// A row that starts on `line`, with the line ends that it had in the source, and one at its end.
    /// None unless rows are wanted verbatim.
    pub fn verbatim(&mut self, line: u64, row: &[u8]) -> Option<String> {
        let mut row =
            self.is_verbatim.then(|| [String::from_utf8_lossy(row).into_owned() + "\n"])?;
        self.restore_line_ends(line, &mut row);
        let [row] = row;
        // On a stream, the line feed after a row's last return may be yet to come.
        Some(if row.ends_with('\r') { row + "\n" } else { row })
    }

    /// Gives the cells of a row that starts on `line` the line ends that they had in the source.
    /// Those of earlier lines are forgotten.
    pub fn restore_line_ends(&mut self, line: u64, cells: &mut [String]) {
        let Some(line_ends) = &mut self.line_ends else { return };
        *line_ends = line_ends.split_off(&line);
        let mut endings = (line..).map(|line| line_ends.get(&line).copied().unwrap_or("\n"));
        for cell in cells.iter_mut().filter(|cell| cell.contains('\n')) {
            let mut lines = cell.split('\n');
            let first = lines.next().unwrap_or_default().to_owned();
            *cell =
                lines.zip(&mut endings).fold(first, |cell, (line, ending)| cell + ending + line);
        }
    }

    /// The byte `offset` places ahead, or `None` past the end of the input.
    #[inline]
    pub fn peek(&mut self, offset: usize) -> io::Result<Option<u8>> {
        while self.ahead().len() <= offset && self.read_more(Wait::Always)? {}
        Ok(self.ahead().get(offset).copied())
    }

    /// The offset of the first byte at or after `from` that `stops` accepts. It is the offset of
    /// the input's end if there is none, and `limit` at most.
    pub fn find(
        &mut self,
        from: usize,
        limit: usize,
        wait: Wait,
        stops: impl Fn(u8) -> bool,
    ) -> io::Result<usize> {
        let mut offset = from;
        while offset < limit && (offset < self.ahead().len() || self.read_more(wait)?) {
            let window = self.ahead().get(offset..limit.min(self.ahead().len())).unwrap_or(&[]);
            match window.iter().position(|&byte| stops(byte)) {
                Some(found) => return Ok(offset + found),
                None => offset += window.len(),
            }
        }
        Ok(offset)
    }

    /// Consumes bytes that have been peeked at.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.line += line_count(&self.ahead()[..count]);
        self.position += count;
    }

    /// Puts back the bytes that were consumed last.
    pub fn put_back(&mut self, bytes: &[u8]) {
        self.line -= line_count(bytes);
        self.buffer.splice(..self.position, bytes.iter().copied());
        self.position = 0;
    }

    /// Consumes a byte-order mark if one is next. Files that are joined end to end keep theirs.
    pub fn skip_mark(&mut self) -> io::Result<bool> {
        for (offset, &byte) in UTF8_MARK.iter().enumerate() {
            if self.peek(offset)? != Some(byte) {
                return Ok(false);
            }
        }
        self.advance(UTF8_MARK.len());
        Ok(true)
    }

    /// Consumes the rest of the line and its end, holding none of it.
    pub fn skip_line(&mut self) -> io::Result<()> {
        self.read_through(b'\n', &mut Vec::new(), 0)
    }

    /// Consumes all up to and including the next `last`, and adds it to `bytes` until those reach the limit.
    pub fn read_through(&mut self, last: u8, bytes: &mut Vec<u8>, limit: usize) -> io::Result<()> {
        while self.peek(0)?.is_some() {
            let end = self.ahead().iter().position(|&byte| byte == last);
            let length = end.map_or(self.ahead().len(), |end| end + 1);
            bytes.extend_from_slice(&self.ahead()[..length.min(limit - bytes.len())]);
            self.advance(length);
            if end.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Returns false at the end of the input, or when the wait is given up.
    fn read_more(&mut self, wait: Wait) -> io::Result<bool> {
        if self.ended {
            return Ok(false);
        }
        if self.position >= self.ahead().len() {
            self.buffer.drain(..self.position);
            self.position = 0;
        }
        let mut chunk = [0; CHUNK_BYTES];
        let length = loop {
            match self.source.read(&mut chunk) {
                Ok(length) => break length,
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock if wait == Wait::UntilQuiet => return Ok(false),
                    ErrorKind::WouldBlock | ErrorKind::Interrupted => {}
                    _ => return Err(error),
                },
            }
        };
        self.ended = length == 0;
        self.bytes_read += length as u64;
        chunk[..length].split_inclusive(|&byte| byte == b'\r').for_each(|piece| self.keep(piece));
        Ok(true)
    }

    /// Takes bytes of which only the last may be a carriage return.
    fn keep(&mut self, mut piece: &[u8]) {
        if let (true, [b'\n', rest @ ..]) = (self.after_carriage_return, piece) {
            self.note_line_end("\r\n");
            piece = rest;
        }
        self.lines_read += line_count(piece);
        self.buffer.extend_from_slice(piece.strip_suffix(b"\r").unwrap_or(piece));
        self.after_carriage_return = piece.ends_with(b"\r");
        // A carriage return ends its line at once: a stream may send nothing after it.
        if self.after_carriage_return {
            self.buffer.push(b'\n');
            self.lines_read += 1;
            self.note_line_end("\r");
        }
    }

    fn note_line_end(&mut self, ending: &'static str) {
        if let Some(line_ends) = &mut self.line_ends {
            line_ends.insert(self.lines_read, ending);
        }
    }
}

/// All of a text in any encoding, unless it has more than `max_bytes`.
pub fn decode(
    source: impl Read,
    options: &ReadOptions,
    max_bytes: usize,
) -> io::Result<Option<String>> {
    let options = ReadOptions {
        format: InputFormat::Lines,
        is_stream: false,
        is_verbatim: false,
        may_be_table: false,
        ..options.clone()
    };
    let Some(bytes) = Text::new(source, &options).into_rest(max_bytes)? else { return Ok(None) };
    let (text, fault) = checked_text(bytes, ErrorCode::InvalidRequest);
    fault.map_or(Ok(Some(text)), |fault| Err(unusable(fault)))
}

fn line_count(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u64
}
