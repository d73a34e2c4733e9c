//! Divides plain text into rows: lines, paragraphs, log entries, or the messages of a mailbox.

use std::io::{self, Read};

use itertools::Itertools;
use jet_core::{ErrorCode, Setting, phrase};

use crate::documents::mail;
use crate::faults::{checked_text, row_error, too_long};
use crate::kind::starts_message;
use crate::notices::Notify;
use crate::options::{InputFormat, ReadOptions, Split};
use crate::record::{Content, Record};
use crate::text::{Text, Wait};
use crate::unpacking::MAX_BYTES;

/// After so many of a stream's quiet spells, five seconds in all, a log entry is taken to be whole.
/// Otherwise `tail -f` would not show its last one.
const QUIET_SPELLS: usize = 10;

pub struct TextRows {
    division: Division,
    max_bytes: usize,
    keeps_blank_lines: bool,
    is_verbatim: bool,
    count: u64,
    /// Where to say that the pattern matched no line, until it has matched one.
    unmatched: Option<(Notify, String)>,
}

enum Division {
    Split(Split),
    /// With the settings for reading each.
    Messages(Box<ReadOptions>),
    Whole,
}

impl TextRows {
    pub fn new(options: &ReadOptions) -> Self {
        let (division, max_bytes) = match (options.format, options.split.clone()) {
            (InputFormat::Mbox, _) => (
                Division::Messages(ReadOptions { encoding: None, ..options.clone() }.into()),
                MAX_BYTES as usize,
            ),
            (_, split) => (Division::Split(split.unwrap_or(Split::Lines)), options.max_line_bytes),
        };
        let name = options.name.clone().unwrap_or("the input".into());
        let has_pattern = matches!(division, Division::Split(Split::Records(_)));
        Self {
            keeps_blank_lines: options.keeps_blank_lines
                && matches!(division, Division::Split(Split::Lines)),
            division,
            max_bytes,
            is_verbatim: options.is_verbatim,
            count: 0,
            unmatched: has_pattern.then(|| (options.notify.clone(), name)),
        }
    }

    /// All of the text is one row.
    pub fn whole(options: &ReadOptions) -> Self {
        Self { division: Division::Whole, ..Self::new(options) }
    }

    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        while text.peek(0)?.is_some() {
            if !self.keeps_blank_lines && !matches!(self.division, Division::Split(Split::Null)) {
                // One by one, a compressed stream of empty lines would take long to reach its limit.
                let empty = text.ahead().iter().take_while(|&&byte| byte == b'\n').count();
                text.advance(empty.saturating_sub(1));
            }
            let record = self.read(text)?;
            let is_blank = matches!(&record.content, Content::Text(it) if it.trim().is_empty());
            if record.fault.is_some() || !is_blank || self.keeps_blank_lines {
                return Ok(Some(record));
            }
        }
        if let Some((notify, name)) = self.unmatched.take().filter(|_| self.count > 0) {
            notify.warn(phrase!(
                "no line of {name} matches ",
                Setting::Records,
                ", so it is one row"
            ));
        }
        Ok(None)
    }

    fn read(&mut self, text: &mut Text<impl Read>) -> io::Result<Record> {
        let (line, mut bytes, limit) = (text.line(), Vec::new(), self.max_bytes + 2);
        let is_null = matches!(self.division, Division::Split(Split::Null));
        let end = if is_null { 0 } else { b'\n' };
        self.count += 1;
        if self.unmatched.is_some() && self.starts_row(text)? {
            self.unmatched = None;
        }
        text.read_through(end, &mut bytes, limit)?;
        if !is_blank(&bytes) {
            while !self.ends_row(text)? {
                text.read_through(end, &mut bytes, limit)?;
            }
        }
        bytes.pop_if(|last| *last == end);
        let (content, fault) = match &self.division {
            _ if bytes.len() > self.max_bytes => (String::new(), Some(too_long(self.max_bytes))),
            Division::Messages(options) if !is_blank(&bytes) => {
                match mail::text(&unescaped(&bytes), options) {
                    Ok(message) => (message, None),
                    Err(cause) => (String::new(), Some(row_error(cause))),
                }
            }
            _ => checked_text(bytes, ErrorCode::InvalidRequest),
        };
        let verbatim = match self.division {
            // What a message holds is encoded, and of no use to a reader.
            Division::Messages(_) => text.verbatim(line, b"").map(|_| format!("{content}\n")),
            _ if is_null && self.is_verbatim => {
                let mut row = [format!("{content}\0")];
                text.restore_line_ends(line, &mut row);
                row.into_iter().next()
            }
            _ => text.verbatim(line, content.as_bytes()),
        };
        // As in grep, rows that end with NUL are numbered, and not their lines.
        let line = if is_null { self.count } else { line };
        Ok(Record { verbatim, ..Record::new(line, Content::Text(without_nuls(content)), fault) })
    }

    /// Whether the line that is ahead belongs to another row than the one before it.
    fn ends_row(&self, text: &mut Text<impl Read>) -> io::Result<bool> {
        match self.division {
            Division::Split(Split::Lines | Split::Null) => Ok(true),
            Division::Split(Split::Records(_)) => {
                for _ in 0..QUIET_SPELLS {
                    if text.find(0, 1, Wait::UntilQuiet, |_| false)? == 1 {
                        return self.starts_row(text);
                    }
                }
                Ok(true)
            }
            _ => Ok(text.peek(0)?.is_none() || self.starts_row(text)?),
        }
    }

    fn starts_row(&self, text: &mut Text<impl Read>) -> io::Result<bool> {
        let end = text.find(0, self.max_bytes, Wait::Always, |byte| byte == b'\n')?;
        let line = &text.ahead()[..end];
        Ok(match &self.division {
            Division::Split(Split::Paragraphs) => is_blank(line),
            Division::Split(Split::Records(pattern)) => {
                pattern.is_match(&line[line.iter().take_while(|&&byte| byte == 0).count()..])
            }
            Division::Messages(_) if line.starts_with(b"From ") => {
                let next_end =
                    text.find(end + 1, end + 1000, Wait::Always, |byte| byte == b'\n')?;
                starts_message(&text.ahead()[..next_end.min(text.ahead().len())])
            }
            _ => false,
        })
    }
}

fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|&byte| byte == 0 || byte.is_ascii_whitespace())
}

/// A crash leaves them in a log.
pub fn without_nuls(text: String) -> String {
    if text.contains('\0') { text.split('\0').filter(|it| !it.is_empty()).join(" ") } else { text }
}

/// A message of a mailbox as it was sent.
fn unescaped(stored: &[u8]) -> Vec<u8> {
    let lines = stored.split_inclusive(|&byte| byte == b'\n');
    let lines = lines.skip(usize::from(stored.starts_with(b"From "))).map(|line| {
        let quotes = line.iter().take_while(|&&byte| byte == b'>').count();
        &line[usize::from(quotes > 0 && line[quotes..].starts_with(b"From "))..]
    });
    lines.collect::<Vec<_>>().concat()
}
