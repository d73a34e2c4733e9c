//! The decoded input, with lookahead and line numbers. Every reader works on this.

use std::io::{self, ErrorKind, Read};

use encoding_rs::Encoding;

use crate::decoding::{self, Decoding};
use crate::faults::unusable;

const CHUNK_BYTES: usize = 64 * 1024;

/// Whether to keep waiting when the source reports that its writer has gone quiet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Always,
    UntilQuiet,
}

/// Reads from its source only when asked for a byte that it does not have, so that a complete line
/// on a stream is never held back.
pub struct Text<R> {
    source: R,
    named_encoding: Option<&'static Encoding>,
    /// Chosen once the first bytes are in.
    decoding: Option<Decoding>,
    chunk: Vec<u8>,
    buffer: Vec<u8>,
    position: usize,
    ended: bool,
    line: u64,
    bytes_in: u64,
    bytes_out: u64,
}

impl Text<io::Empty> {
    /// Text that another `Text` has already decoded.
    pub fn of_decoded(text: &[u8], line: u64) -> Self {
        Self { buffer: text.to_vec(), ended: true, line, ..Self::new(io::empty(), None) }
    }
}

impl<R: Read> Text<R> {
    pub fn new(source: R, named_encoding: Option<&'static Encoding>) -> Self {
        Self {
            source,
            named_encoding,
            decoding: None,
            chunk: vec![0; CHUNK_BYTES],
            buffer: Vec::new(),
            position: 0,
            ended: false,
            line: 1,
            bytes_in: 0,
            bytes_out: 0,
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

    pub fn encoding_is_guess(&self) -> bool {
        self.decoding.as_ref().is_none_or(Decoding::is_guess)
    }

    /// About how many of the source's bytes have been consumed.
    pub fn bytes_consumed(&self) -> u64 {
        let consumed = self.bytes_out - self.ahead().len() as u64;
        (self.bytes_in as f64 * consumed as f64 / self.bytes_out.max(1) as f64) as u64
    }

    /// The bytes that have been read and not consumed.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.position..]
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
        let Some(mut length) = self.read_chunk(0, wait)? else { return Ok(false) };
        let mut ended = length == 0;
        let mut mark_length = 0;
        let mut decoding = match self.decoding.take() {
            Some(decoding) => decoding,
            None => {
                while !ended && decoding::is_undecided(&self.chunk[..length]) {
                    let more = self.read_chunk(length, Wait::Always)?.unwrap_or(0);
                    ended = more == 0;
                    length += more;
                }
                let detected = Decoding::detect(&self.chunk[..length], self.named_encoding)
                    .map_err(|what| unusable(format!("it is {what}")))?;
                mark_length = detected.1;
                detected.0
            }
        };
        let before = self.buffer.len();
        if length > mark_length {
            decoding.decode(&self.chunk[mark_length..length], &mut self.buffer);
        }
        if ended {
            decoding.decode(&[], &mut self.buffer);
        }
        self.decoding = Some(decoding);
        self.ended = ended;
        self.bytes_in += length as u64;
        self.bytes_out += (self.buffer.len() - before) as u64;
        Ok(true)
    }

    fn read_chunk(&mut self, from: usize, wait: Wait) -> io::Result<Option<usize>> {
        loop {
            match self.source.read(&mut self.chunk[from..]) {
                Ok(length) => return Ok(Some(length)),
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock if wait == Wait::UntilQuiet => return Ok(None),
                    ErrorKind::WouldBlock | ErrorKind::Interrupted => {}
                    _ => return Err(error),
                },
            }
        }
    }
}
