//! Finding where each JSON document starts and ends, even a broken one.
//!
//! A JSON parser cannot do this job: after a line that is cut off it would read on into the next
//! request, and after any error it has lost its place.

use std::io::{self, Read};

use jet_core::failure;
use serde::de::IgnoredAny;

use crate::faults::too_long;
use crate::record::{Content, Record};
use crate::text::{Text, Wait};

/// How far to look into a line to tell what it is.
const LOOKAHEAD: usize = 64 * 1024;

/// When an array at the top of the input is a list of documents, not a document.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Lists {
    #[default]
    Always,
    /// When it is empty, begins with an object, or has `[` on a line of its own.
    OfObjects,
    /// When it has `[` on a line of its own, as no line of JSON lines does.
    SpreadOverLines,
}

#[derive(Default)]
pub struct Framer {
    lists: Lists,
    max_bytes: usize,
    in_list: bool,
    /// The input has proved to be JSON lines, so an unfinished line is a broken one.
    one_per_line: bool,
    /// Whitespace at the start of the current line.
    indent: usize,
    pub has_read_a_list: bool,
    /// A document has been cut off where an object could follow. Looking that far is done once.
    has_gone_back: bool,
}

/// What a line end means for a document that is not yet closed.
#[derive(PartialEq, Eq)]
enum NextLine {
    Continues,
    StartsAnother,
    /// It holds an object that could come next, but stands where the next document would.
    Either,
}

impl Framer {
    pub fn new(lists: Lists, max_bytes: usize) -> Self {
        Self { lists, max_bytes, ..Self::default() }
    }

    /// Of a document that is too long, the record has the first bytes, which may show its id.
    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        let mut in_indent = false;
        while let Some(byte) = text.peek(0)? {
            match byte {
                b'\n' => (self.indent, in_indent) = (0, true),
                b' ' | b'\t' => self.indent += usize::from(in_indent),
                b',' if self.in_list => {}
                b']' if self.in_list => self.in_list = false,
                b'[' if !self.in_list && self.opens_list(text)? => {
                    (self.in_list, self.has_read_a_list) = (true, true);
                }
                _ if text.skip_mark()? => continue,
                _ => return self.read_document(text).map(Some),
            }
            text.advance(1);
        }
        let cut =
            failure!(InvalidJson, "the input ends before its array's `]`, so it may be cut off");
        let record = Record::new(text.line(), Content::Json(Vec::new()), Some(cut));
        Ok(std::mem::take(&mut self.in_list).then_some(record))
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
    fn read_document(&mut self, text: &mut Text<impl Read>) -> io::Result<Record> {
        let line = text.line();
        let mut bytes = Vec::new();
        let mut is_too_long = false;
        let mut nesting = Nesting::default();
        let mut has_many_lines = false;
        let mut is_indented = false;
        // Where the document ends if it turns out never to close.
        let mut fallback_end = None;
        while let Some(byte) = text.peek(0)? {
            let ends_before = match byte {
                b'\n' => match self.next_line(text, &nesting, &bytes, has_many_lines)? {
                    NextLine::Either if is_indented && !is_too_long => {
                        fallback_end.get_or_insert(bytes.len());
                        self.has_gone_back
                    }
                    next => next == NextLine::StartsAnother,
                },
                b',' | b']' => self.in_list && nesting.is_closed(),
                _ => false,
            };
            if ends_before {
                break;
            }
            has_many_lines |= byte == b'\n';
            is_indented |= byte == b'\n' && matches!(text.peek(1)?, Some(b' ' | b'\t'));
            nesting.feed(byte);
            let length = 1 + nesting.feed_inert(&text.ahead()[1..]);
            if fallback_end.is_some() && bytes.len() + length > self.max_bytes {
                break;
            }
            if !is_too_long {
                bytes.extend_from_slice(&text.ahead()[..length]);
                is_too_long = bytes.len() > self.max_bytes;
                if is_too_long {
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
        if let Some(end) = fallback_end.filter(|_| !nesting.is_closed()) {
            self.has_gone_back = true;
            text.put_back(&bytes.split_off(end));
        }
        if !self.in_list && nesting.is_closed() && matches!(bytes.first(), Some(b'{' | b'[' | b'"'))
        {
            self.one_per_line = !has_many_lines;
        }
        if !nesting.is_closed() && text.has_ended() && text.ahead().is_empty() {
            // This document's own error says that the input is cut off.
            self.in_list = false;
        }
        let (verbatim, fault) =
            (text.verbatim(line, &bytes), is_too_long.then(|| too_long(self.max_bytes)));
        Ok(Record { verbatim, ..Record::new(line, Content::Json(bytes), fault) })
    }

    fn next_line(
        &self,
        text: &mut Text<impl Read>,
        nesting: &Nesting,
        so_far: &[u8],
        has_many_lines: bool,
    ) -> io::Result<NextLine> {
        if nesting.depth == 0 {
            return Ok(NextLine::StartsAnother);
        }
        if self.in_list || has_many_lines {
            // An object no deeper than this document's first line may be the next document.
            let content = text.find(1, LOOKAHEAD, Wait::Always, |b| !matches!(b, b' ' | b'\t'))?;
            return Ok(if text.peek(content)? != Some(b'{') || content - 1 > self.indent {
                NextLine::Continues
            } else if nesting.expects_a_value() {
                NextLine::Either
            } else {
                NextLine::StartsAnother
            });
        }
        if nesting.in_string || (self.one_per_line && so_far.trim_ascii_end() != b"{") {
            return Ok(NextLine::StartsAnother);
        }
        // A first line that is cut off looks like the start of a pretty-printed document. The line
        // after it tells them apart, and a writer that sends none is waiting for an answer.
        let start = text.find(1, LOOKAHEAD, Wait::UntilQuiet, |byte| byte != b'\n')?;
        if text.ahead().len() <= start {
            return Ok(NextLine::StartsAnother);
        }
        let end = text.find(start, LOOKAHEAD, Wait::Always, |byte| byte == b'\n')?;
        let line = &text.ahead()[start..end];
        let is_item = nesting.expects_a_value() && line.trim_ascii_end().ends_with(b"},");
        let continues = (is_item || line.first().is_some_and(|byte| b" \t\",}]".contains(byte)))
            && serde_json::from_slice::<IgnoredAny>(line).is_err();
        Ok(if continues { NextLine::Continues } else { NextLine::StartsAnother })
    }
}

/// Where a reader stands among JSON's brackets and quotes.
#[derive(Default)]
struct Nesting {
    depth: u64,
    in_string: bool,
    escaped: bool,
    /// A bit for each of the innermost open brackets, the last one lowest, that is set for `[`.
    arrays: u128,
    /// The last byte outside strings and whitespace.
    last: u8,
}

impl Nesting {
    fn is_closed(&self) -> bool {
        self.depth == 0 && !self.in_string
    }

    fn expects_a_value(&self) -> bool {
        !self.in_string && matches!((self.last, self.arrays & 1), (b':' | b'[', _) | (b',', 1))
    }

    /// Takes the first bytes that open and close nothing, and says how many they are. Most of a
    /// long line is such bytes.
    fn feed_inert(&mut self, bytes: &[u8]) -> usize {
        if self.escaped || self.is_closed() {
            return 0;
        }
        if self.in_string {
            return bytes.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n')).count();
        }
        let length = bytes.iter().take_while(|byte| !b"\"{}[]\n".contains(byte)).count();
        self.last = bytes[..length].trim_ascii_end().last().copied().unwrap_or(self.last);
        length
    }

    fn feed(&mut self, byte: u8) {
        let escaped = std::mem::take(&mut self.escaped);
        if !self.in_string && !byte.is_ascii_whitespace() {
            self.last = byte;
        }
        match byte {
            // No JSON string holds a line end, so a missing quote spoils one line only.
            b'\n' => self.in_string = false,
            _ if escaped => {}
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.escaped = self.in_string,
            b'{' | b'[' if !self.in_string => {
                self.depth += 1;
                self.arrays = self.arrays << 1 | u128::from(byte == b'[');
            }
            b'}' | b']' if !self.in_string => {
                self.depth = self.depth.saturating_sub(1);
                self.arrays >>= 1;
            }
            _ => {}
        }
    }
}
