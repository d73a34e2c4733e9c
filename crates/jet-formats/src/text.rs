//! The decoded input, with `\n` line ends, lookahead and line numbers. Every reader works on this.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};

use jet_core::wire::Mode;

use crate::decoding::Decoded;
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
    source: Decoded<R>,
    chunk: Vec<u8>,
    buffer: Vec<u8>,
    position: usize,
    ended: bool,
    after_carriage_return: bool,
    line: u64,
    bytes_read: u64,
    is_verbatim: bool,
    /// Present for a table, or if rows are wanted verbatim.
    returns: Option<Returns>,
}

/// The lines that ended in a carriage return, from the last row's on.
#[derive(Default)]
struct Returns {
    /// Each with whether a line feed followed.
    lines: VecDeque<(u64, bool)>,
    lines_read: u64,
}

impl Returns {
    /// How each line ended. The lines before this one are forgotten.
    fn endings_from(&mut self, line: u64) -> impl Fn(u64) -> &'static str {
        self.lines.drain(..self.lines.partition_point(|&(earlier, _)| earlier < line));
        |line| match self.lines.binary_search_by_key(&line, |&(line, _)| line) {
            Ok(found) if self.lines[found].1 => "\r\n",
            Ok(_) => "\r",
            Err(_) => "\n",
        }
    }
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
        let is_table = matches!(options.format, InputFormat::Csv | InputFormat::Tsv);
        Self {
            source: Decoded::new(source, options),
            chunk: Vec::new(),
            buffer: Vec::new(),
            position: 0,
            ended: false,
            after_carriage_return: false,
            line: 1,
            bytes_read: 0,
            is_verbatim: options.is_verbatim,
            returns: (options.is_verbatim || is_table).then(Returns::default),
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

    /// Whether the source started with a byte-order mark.
    pub fn has_mark(&self) -> bool {
        self.source.has_mark()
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

    pub fn is_verbatim(&self) -> bool {
        self.is_verbatim
    }

    pub fn into_ahead(mut self) -> Vec<u8> {
        self.buffer.drain(..self.position);
        self.buffer
    }

    /// A row that starts on `line`, with the line ends that it had in the source, and one at its end.
    /// None unless rows are wanted verbatim.
    pub fn verbatim(&mut self, line: u64, row: &[u8]) -> Option<String> {
        let own = self.returns.as_mut().filter(|_| self.is_verbatim)?.endings_from(line);
        // On a stream, the line feed after a row's last return may be yet to come.
        let ending = |line| if own(line) == "\n" { "\n" } else { "\r\n" };
        let row = String::from_utf8_lossy(row);
        Some(row.split('\n').zip(line..).flat_map(|(text, line)| [text, ending(line)]).collect())
    }

    /// The cells of a row that starts on `line`, with the line ends that they had in the source.
    pub fn with_own_line_ends(&mut self, line: u64, mut cells: Vec<String>) -> Vec<String> {
        let Some(returns) = &mut self.returns else { return cells };
        let mut endings = (line..).map(returns.endings_from(line));
        for cell in cells.iter_mut().filter(|cell| cell.contains('\n')) {
            let mut lines = cell.split('\n');
            let first = lines.next().unwrap_or_default().to_owned();
            *cell =
                lines.zip(&mut endings).fold(first, |cell, (line, ending)| cell + ending + line);
        }
        cells
    }

    /// The byte `offset` places ahead, or `None` past the end of the input.
    #[inline]
    pub fn peek(&mut self, offset: usize) -> io::Result<Option<u8>> {
        self.peek_with(offset, Wait::Always)
    }

    #[inline]
    pub fn peek_with(&mut self, offset: usize, wait: Wait) -> io::Result<Option<u8>> {
        while self.ahead().len() <= offset {
            if !self.read_more(wait)? {
                return Ok(None);
            }
        }
        Ok(Some(self.ahead()[offset]))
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
        while offset < limit && self.peek_with(offset, wait)?.is_some() {
            let window = &self.ahead()[offset..limit.min(self.ahead().len())];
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
        let passed = &self.ahead()[..count];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.position += count;
    }

    /// Puts back the bytes that were consumed last.
    pub fn put_back(&mut self, bytes: &[u8]) {
        self.line -= bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.buffer.splice(..self.position, bytes.iter().copied());
        self.position = 0;
    }

    /// Consumes `prefix` if the text continues with it.
    pub fn skip_prefix(&mut self, prefix: &[u8]) -> io::Result<bool> {
        for (offset, &byte) in prefix.iter().enumerate() {
            if self.peek(offset)? != Some(byte) {
                return Ok(false);
            }
        }
        self.advance(prefix.len());
        Ok(true)
    }

    /// Consumes the rest of the line and its end, holding none of it.
    pub fn skip_line(&mut self) -> io::Result<()> {
        while self.peek(0)?.is_some() {
            let end = self.ahead().iter().position(|&byte| byte == b'\n');
            self.advance(end.map_or(self.ahead().len(), |end| end + 1));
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
        self.chunk.resize(CHUNK_BYTES, 0);
        let length = loop {
            match self.source.read(&mut self.chunk) {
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
        self.keep_with_plain_line_ends(length);
        Ok(true)
    }

    fn keep_with_plain_line_ends(&mut self, length: usize) {
        let chunk = &self.chunk[..length];
        if let Some(Returns { lines, lines_read }) = &mut self.returns {
            let mut after_return = self.after_carriage_return;
            for &byte in chunk {
                *lines_read += u64::from(byte == b'\r' || (byte == b'\n' && !after_return));
                if let Some((_, has_feed)) = lines.back_mut().filter(|_| after_return) {
                    *has_feed = byte == b'\n';
                }
                after_return = byte == b'\r';
                lines.extend(after_return.then_some((*lines_read, false)));
            }
        }
        if !self.after_carriage_return && !chunk.contains(&b'\r') {
            return self.buffer.extend_from_slice(chunk);
        }
        for &byte in chunk {
            // A carriage return ends its line at once: a stream may send nothing after it.
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\r' => self.buffer.push(b'\n'),
                _ => self.buffer.push(byte),
            }
            self.after_carriage_return = byte == b'\r';
        }
    }
}
