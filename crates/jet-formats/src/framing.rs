//! Finding where each JSON document starts and ends, even a broken one.
//!
//! A JSON parser cannot do this job: after a line that is cut off it would read on into the next
//! request, and after any error it has lost its place.

use std::io::{self, Read};

use serde::de::IgnoredAny;

use crate::decoding::UTF8_MARK;
use crate::text::{Text, Wait};

/// How far to look into a line to tell what it is.
const LOOKAHEAD: usize = 64 * 1024;

pub enum Document {
    Bytes(Vec<u8>),
    /// Its first bytes, which may still show its `request_id`.
    TooLong(Vec<u8>),
    /// The input ended inside an array of documents, so some may be missing.
    UnclosedArray,
}

/// When an array at the top of the input is a list of documents, not a document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    Always,
    /// When it is empty, begins with an object, or has `[` on a line of its own.
    OfObjects,
    /// When it has `[` on a line of its own, as no line of JSON lines does.
    SpreadOverLines,
}

pub struct Framer {
    lists: Lists,
    max_bytes: usize,
    in_list: bool,
    /// The input has proved to be JSON lines, so an unfinished line is a broken one.
    one_per_line: bool,
    /// Whitespace at the start of the current line.
    indent: usize,
}

impl Framer {
    pub fn new(lists: Lists, max_bytes: usize) -> Self {
        Self { lists, max_bytes, in_list: false, one_per_line: false, indent: 0 }
    }

    /// The next document, with the number of its first line.
    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<(u64, Document)>> {
        let mut in_indent = false;
        while let Some(byte) = text.peek(0)? {
            match byte {
                b'\n' => (self.indent, in_indent) = (0, true),
                b' ' | b'\t' => self.indent += usize::from(in_indent),
                b',' if self.in_list => {}
                b']' if self.in_list => self.in_list = false,
                b'[' if !self.in_list && self.opens_list(text)? => self.in_list = true,
                // Files joined end to end keep their byte-order marks.
                _ if text.skip_prefix(UTF8_MARK)? => continue,
                _ => return Ok(Some((text.line(), self.read_document(text)?))),
            }
            text.advance(1);
        }
        Ok(std::mem::take(&mut self.in_list).then(|| (text.line(), Document::UnclosedArray)))
    }

    fn opens_list(&self, text: &mut Text<impl Read>) -> io::Result<bool> {
        if self.one_per_line {
            return Ok(false);
        }
        let second = text.find(1, LOOKAHEAD, Wait::Always, |byte| !matches!(byte, b' ' | b'\t'))?;
        Ok(match (self.lists, text.peek(second)?) {
            (Lists::Always, _) | (_, Some(b'\n')) | (Lists::OfObjects, Some(b'{')) => true,
            // `[]` is an empty list if it is the whole input. Otherwise it is a line to answer.
            (Lists::OfObjects, Some(b']')) => {
                let is_content = |byte: u8| !byte.is_ascii_whitespace();
                let end = text.find(second + 1, LOOKAHEAD, Wait::UntilQuiet, is_content)?;
                end == text.ahead().len() && text.has_ended()
            }
            _ => false,
        })
    }

    /// Consumes at least one byte, and leaves the line end that follows the document.
    fn read_document(&mut self, text: &mut Text<impl Read>) -> io::Result<Document> {
        let mut bytes = Vec::new();
        let mut too_long = false;
        let mut nesting = Nesting::default();
        let mut has_many_lines = false;
        while let Some(byte) = text.peek(0)? {
            let ends_before = match byte {
                b'\n' => !self.continues(text, &nesting, &bytes, has_many_lines)?,
                b',' | b']' => self.in_list && nesting.is_closed(),
                _ => false,
            };
            if ends_before {
                break;
            }
            has_many_lines |= byte == b'\n';
            nesting.feed(byte);
            let length = 1 + nesting.inert_length(&text.ahead()[1..]);
            if !too_long {
                bytes.extend_from_slice(&text.ahead()[..length]);
                too_long = bytes.len() > self.max_bytes;
                if too_long {
                    bytes.truncate(self.max_bytes.min(LOOKAHEAD));
                    bytes.shrink_to_fit();
                }
            }
            text.advance(length);
            let may_end_within_line = self.in_list || has_many_lines;
            if may_end_within_line && matches!(byte, b'}' | b']') && nesting.is_closed() {
                break;
            }
        }
        if !self.in_list && nesting.is_closed() && matches!(bytes.first(), Some(b'{' | b'[' | b'"'))
        {
            self.one_per_line = !has_many_lines;
        }
        if !nesting.is_closed() && text.has_ended() && text.ahead().is_empty() {
            // This document's own error says that the input is cut off.
            self.in_list = false;
        }
        Ok(if too_long { Document::TooLong(bytes) } else { Document::Bytes(bytes) })
    }

    /// At a line end: whether the next line belongs to the same document.
    fn continues(
        &self,
        text: &mut Text<impl Read>,
        nesting: &Nesting,
        so_far: &[u8],
        has_many_lines: bool,
    ) -> io::Result<bool> {
        if nesting.depth == 0 {
            return Ok(false);
        }
        if self.in_list || has_many_lines {
            // An object no deeper than this document's first line is the next document.
            let content = text.find(1, LOOKAHEAD, Wait::Always, |b| !matches!(b, b' ' | b'\t'))?;
            return Ok(text.peek(content)? != Some(b'{') || content - 1 > self.indent);
        }
        if nesting.in_string || (self.one_per_line && so_far.trim_ascii_end() != b"{") {
            return Ok(false);
        }
        // A first line that is cut off looks like the start of a pretty-printed document. The line
        // after it tells them apart, and a writer that sends none is waiting for an answer.
        let start = text.find(1, LOOKAHEAD, Wait::UntilQuiet, |byte| byte != b'\n')?;
        if text.ahead().len() <= start {
            return Ok(false);
        }
        let end = text.find(start, LOOKAHEAD, Wait::Always, |byte| byte == b'\n')?;
        let line = &text.ahead()[start..end];
        Ok(matches!(line.first(), Some(b' ' | b'\t' | b'"' | b',' | b'}' | b']'))
            && serde_json::from_slice::<IgnoredAny>(line).is_err())
    }
}

/// Where a reader stands among JSON's brackets and quotes.
#[derive(Default)]
struct Nesting {
    depth: u64,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn is_closed(&self) -> bool {
        self.depth == 0 && !self.in_string
    }

    /// How many of these bytes change nothing, and can be taken at once. Most of a long line is
    /// inside a string.
    fn inert_length(&self, bytes: &[u8]) -> usize {
        if !self.in_string || self.escaped {
            return 0;
        }
        bytes.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n')).count()
    }

    fn feed(&mut self, byte: u8) {
        let escaped = std::mem::take(&mut self.escaped);
        match byte {
            // No JSON string holds a line end, so a missing quote spoils one line only.
            b'\n' => self.in_string = false,
            _ if escaped => {}
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.escaped = self.in_string,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}
