//! An input's bytes as UTF-8.

mod legacy;
pub mod not_text;

use std::collections::VecDeque;
use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use jet_core::{Setting, phrase};

use crate::faults::unusable;
use crate::notices::Notice;
use crate::options::{InputFormat, ReadOptions};

pub const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
const REPLACEMENT: &[u8] = "\u{FFFD}".as_bytes();
/// Never valid in UTF-8, so the row that holds it fails.
const UNDECODABLE: u8 = 0xFF;
const SAMPLE_BYTES: usize = 256 * 1024;

/// UTF-8 passes through unchecked, so that each row is judged alone. A read that fails with
/// `WouldBlock` loses nothing.
pub struct Decoded<R> {
    /// `None` once the `decoder` has it.
    raw: Option<Peeked<R>>,
    decoder: Option<DecodeReaderBytes<Peeked<R>, Vec<u8>>>,
    stage: Stage,
    encoding: Option<&'static Encoding>,
    may_guess: bool,
    is_stream: bool,
    has_mark: bool,
    has_warned: bool,
    name: String,
    notify: fn(Notice),
}

enum Stage {
    Unread,
    /// ASCII reads the same in every encoding that is guessed, so the guess waits for other bytes.
    Ascii(Box<EncodingDetector>),
    Settled,
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R, options: &ReadOptions) -> Self {
        Self {
            raw: Some(Peeked { held: VecDeque::new(), source, has_ended: false }),
            decoder: None,
            stage: Stage::Unread,
            encoding: options.encoding,
            may_guess: !matches!(options.format, InputFormat::Jsonl | InputFormat::Json),
            is_stream: options.is_stream,
            has_mark: false,
            has_warned: false,
            name: options.name.clone().unwrap_or("the input".into()),
            notify: options.notify,
        }
    }

    /// Whether the input started with a byte-order mark.
    pub fn has_mark(&self) -> bool {
        self.has_mark
    }

    pub fn is_utf16(&self) -> bool {
        self.encoding.is_some_and(|encoding| [UTF_16LE, UTF_16BE].contains(&encoding))
    }

    /// Takes the choice of encoding as far as the next read needs, and says how long that may be.
    fn choose(&mut self) -> io::Result<usize> {
        let Some(raw) = &mut self.raw else { return Ok(usize::MAX) };
        if let Stage::Unread = self.stage {
            let start = raw.peek_while(|start| {
                start.len() < 2 || start == &UTF8_MARK[..2] || not_text::is_undecided(start)
            })?;
            if let Some(what) = not_text::describe(start) {
                return Err(unusable(format!("it is {what}")));
            }
            let (marked, mark_length) = Encoding::for_bom(start).unzip();
            self.encoding = marked.or(self.encoding).or(match start {
                [1..=0x7F, 0, ..] => Some(UTF_16LE),
                [0, 1..=0x7F, ..] => Some(UTF_16BE),
                _ => None,
            });
            self.has_mark = marked.is_some();
            raw.held.drain(..mark_length.unwrap_or(0));
            self.stage = match self.encoding.is_none() && self.may_guess {
                true => Stage::Ascii(Box::new(EncodingDetector::new(Iso2022JpDetection::Deny))),
                false => Stage::Settled,
            };
        }
        if let Stage::Ascii(_) = self.stage {
            match Encoding::ascii_valid_up_to(raw.peek_while(<[u8]>::is_empty)?) {
                0 => self.guess()?,
                ascii => return Ok(ascii),
            }
        }
        if let (Some(encoding), Some(raw)) = (self.encoding.filter(|&e| e != UTF_8), &mut self.raw)
        {
            // The decoder first reads three bytes, and would lose them to a `WouldBlock`.
            raw.peek_while(|start| start.len() < 3)?;
            let mut builder = DecodeReaderBytesBuilder::new();
            self.decoder = self.raw.take().map(|raw| builder.encoding(Some(encoding)).build(raw));
        }
        Ok(usize::MAX)
    }

    fn guess(&mut self) -> io::Result<()> {
        let (Some(raw), Stage::Ascii(detector)) = (&mut self.raw, &mut self.stage) else {
            return Ok(());
        };
        // A stream's writer may be waiting for the answer to this very line.
        let is_stream = self.is_stream;
        let is_enough = |held: &[u8]| is_stream && held.iter().any(|byte| b"\n\r".contains(byte));
        let length = raw.peek_while(|held| held.len() < SAMPLE_BYTES && !is_enough(held))?.len();
        let sample = &raw.held.make_contiguous()[..length.min(SAMPLE_BYTES)];
        self.encoding = legacy::guess(detector, sample, raw.has_ended);
        self.stage = Stage::Settled;
        if let Some(encoding) = self.encoding {
            let text = encoding.decode_without_bom_handling(sample).0;
            let example: String = text.chars().take_while(|c| !c.is_control()).take(30).collect();
            let (input, name) = (&self.name, encoding.name());
            (self.notify)(Notice::Warning(phrase!(
                "{input} is not UTF-8, and is read as {name}, as in {example:?}; ",
                Setting::InputEncoding,
                " names another encoding",
            )));
        }
        Ok(())
    }

    /// The decoder puts U+FFFD for what it cannot read, which must not change a row unannounced.
    fn expose_damage(&mut self, mut text: &mut [u8]) {
        while let Some(at) = text.windows(REPLACEMENT.len()).position(|it| it == REPLACEMENT) {
            if !self.is_utf16() {
                text[at] = UNDECODABLE;
            } else if !std::mem::replace(&mut self.has_warned, true) {
                // UTF-16 can also hold the character itself, so its row is no failure.
                let warning = "the input has a damaged character, which is read as U+FFFD";
                (self.notify)(Notice::Warning(warning.into()));
            }
            text = &mut text[at + 1..];
        }
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = self.choose()?.min(buffer.len());
        let length = match (&mut self.raw, &mut self.decoder) {
            (Some(raw), _) => raw.read(&mut buffer[..most])?,
            (None, decoder) => decoder.as_mut().map_or(Ok(0), |it| it.read(buffer))?,
        };
        if let Stage::Ascii(detector) = &mut self.stage {
            detector.feed(&buffer[..length], false);
        } else if self.decoder.is_some() {
            self.expose_damage(&mut buffer[..length]);
        }
        Ok(length)
    }
}

/// A source, and those of its bytes that have been looked at and not yet read.
struct Peeked<R> {
    held: VecDeque<u8>,
    source: R,
    has_ended: bool,
}

impl<R: Read> Peeked<R> {
    fn peek_while(&mut self, wants_more: impl Fn(&[u8]) -> bool) -> io::Result<&[u8]> {
        let mut chunk = [0; 16 * 1024];
        while !self.has_ended && wants_more(self.held.make_contiguous()) {
            let length = self.source.read(&mut chunk)?;
            self.held.extend(&chunk[..length]);
            self.has_ended = length == 0;
        }
        Ok(self.held.make_contiguous())
    }
}

impl<R: Read> Read for Peeked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.held.is_empty() && !self.has_ended {
            true => self.source.read(buffer),
            false => self.held.read(buffer),
        }
    }
}
