//! An input's bytes as UTF-8.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Chain, Read};
use std::mem;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use jet_core::{Setting, phrase};

use crate::notices::{Notices, Topic};
use crate::options::{InputFormat, ReadOptions, Split};

pub const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
const REPLACEMENT: &[u8] = "\u{FFFD}".as_bytes();
/// Never valid in UTF-8, so the row that holds it fails.
const UNDECODABLE: u8 = 0xFF;
const SAMPLE_BYTES: usize = 256 * 1024;
/// The detector asks for the text's country as a domain. With none it reads `£5` as `Ł5`.
const WESTERN: &[u8] = b"uk";
/// With fewer, the detector mistakes one script for another.
const FEWEST_DIFFERENT_LETTERS: usize = 8;

type Decoder<R> = DecodeReaderBytes<Chain<VecDeque<u8>, R>, Vec<u8>>;

/// UTF-8 passes through unchecked, so that each row is judged alone. A read that fails with
/// `WouldBlock` loses nothing.
pub struct Decoded<R> {
    /// The `decoder` takes both of these once the encoding is known.
    source: Option<R>,
    held: VecDeque<u8>,
    decoder: Option<Decoder<R>>,
    detector: Box<EncodingDetector>,
    encoding: Option<&'static Encoding>,
    has_started: bool,
    /// Whether the input started with a byte-order mark.
    pub has_mark: bool,
    is_json: bool,
    ends_rows_with_nul: bool,
    is_stream: bool,
    name: String,
    notices: Notices,
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R, options: &ReadOptions) -> Self {
        Self {
            source: Some(source),
            held: VecDeque::new(),
            decoder: None,
            detector: Box::new(EncodingDetector::new(Iso2022JpDetection::Deny)),
            encoding: options.encoding,
            has_started: false,
            has_mark: false,
            is_json: matches!(options.format, InputFormat::Jsonl | InputFormat::Json)
                && !options.may_be_table,
            ends_rows_with_nul: options.split == Some(Split::Null),
            is_stream: options.is_stream,
            name: options.name.clone().unwrap_or("the input".into()),
            notices: Notices::new(&options.notify),
        }
    }

    pub fn is_utf16(&self) -> bool {
        self.encoding.is_some_and(|encoding| [UTF_16LE, UTF_16BE].contains(&encoding))
    }

    fn hold_while(&mut self, wants_more: impl Fn(&[u8]) -> bool) -> io::Result<&[u8]> {
        let mut chunk = [0; 16 * 1024];
        while let Some(source) = &mut self.source
            && wants_more(self.held.make_contiguous())
            && let length @ 1.. = source.read(&mut chunk)?
        {
            self.held.extend(&chunk[..length]);
        }
        Ok(self.held.make_contiguous())
    }

    /// The first bytes may show the encoding.
    fn start(&mut self) -> io::Result<()> {
        let may_be_utf16 = !self.ends_rows_with_nul;
        let start = self.hold_while(|start| {
            let has_nul = may_be_utf16 && start.contains(&0);
            start.len() < if has_nul { 4 } else { 2 } || start == &UTF8_MARK[..2]
        })?;
        let (marked, mark_length) = Encoding::for_bom(start).unzip();
        let unmarked = match start {
            // One NUL is a stray one.
            [1..=0x7F, 0] | [1..=0x7F, 0, 1..=0xFF, 0, ..] if may_be_utf16 => Some(UTF_16LE),
            [0, 1..=0x7F] | [0, 1..=0x7F, 0, 1..=0xFF, ..] if may_be_utf16 => Some(UTF_16BE),
            _ => self.is_json.then_some(UTF_8),
        };
        self.encoding = marked.or(self.encoding).or(unmarked);
        self.held.drain(..mark_length.unwrap_or(0));
        (self.has_started, self.has_mark) = (true, marked.is_some());
        Ok(())
    }

    fn detect(&mut self) -> io::Result<&'static Encoding> {
        // A stream's writer may be waiting for the answer to this very line.
        let is_stream = self.is_stream;
        let is_enough = |held: &[u8]| is_stream && held.iter().any(|byte| b"\n\r\0".contains(byte));
        let length = self.hold_while(|held| held.len() < SAMPLE_BYTES && !is_enough(held))?.len();
        let sample = &self.held.make_contiguous()[..length.min(SAMPLE_BYTES)];
        let is_all = length < SAMPLE_BYTES && !is_enough(sample);
        if is_mostly_utf8(sample, is_all) {
            return Ok(UTF_8);
        }
        self.detector.feed(sample, is_all);
        let encoding = self.detector.guess(Some(WESTERN), Utf8Detection::Deny);
        let text = encoding.decode_without_bom_handling(sample).0;
        if !is_believable(encoding, &text) {
            return Ok(UTF_8);
        }
        let example: String = text.chars().take_while(|c| !c.is_control()).take(30).collect();
        let (input, name) = (&self.name, encoding.name());
        self.notices.notify.warn(phrase!(
            "{input} is not UTF-8, and is read as {name}, as in {example:?}; ",
            Setting::InputEncoding,
            " names another encoding",
        ));
        Ok(encoding)
    }

    /// The decoder puts U+FFFD for what it cannot read, which must not change a row unannounced.
    fn expose_damage(&mut self, mut text: &mut [u8]) {
        while let Some(at) = text.windows(REPLACEMENT.len()).position(|it| it == REPLACEMENT) {
            if self.is_utf16() {
                // UTF-16 can also hold the character itself, so its row is no failure.
                let warning = "the input has a damaged character, which is read as U+FFFD";
                self.notices.warn_once(Topic::DamagedText, || warning.into());
            } else {
                text[at] = UNDECODABLE;
            }
            text = &mut text[at + 1..];
        }
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.has_started {
            self.start()?;
        }
        if self.encoding.is_none() {
            // ASCII reads the same in every encoding that is detected, so the choice can wait.
            let ascii = Encoding::ascii_valid_up_to(self.hold_while(<[u8]>::is_empty)?);
            if ascii > 0 {
                let length = self.held.by_ref().take(ascii as u64).read(buffer)?;
                self.detector.feed(&buffer[..length], false);
                return Ok(length);
            }
            self.encoding = Some(self.detect()?);
        }
        let transcoded = self.encoding.filter(|&encoding| encoding != UTF_8);
        if let Some(source) = self.source.take() {
            // The decoder waits for three bytes, which a stream's line may lack, so it is given a mark.
            let held = UTF8_MARK.iter().copied().chain(mem::take(&mut self.held));
            let mut builder = DecodeReaderBytesBuilder::new();
            builder.encoding(transcoded).bom_sniffing(false).strip_bom(true);
            self.decoder = Some(builder.build(VecDeque::from_iter(held).chain(source)));
        }
        let length = self.decoder.as_mut().map_or(Ok(0), |decoder| decoder.read(buffer))?;
        if transcoded.is_some() {
            self.expose_damage(&mut buffer[..length]);
        }
        Ok(length)
    }
}

/// The detector rules out UTF-8 for one damaged byte, which should fail its own row only.
fn is_mostly_utf8(sample: &[u8], is_all: bool) -> bool {
    let vote = |line: &[u8]| match str::from_utf8(line) {
        Err(error) if is_all || error.error_len().is_some() => -1,
        _ => i32::from(!line.is_ascii()),
    };
    sample.split_inclusive(|byte| b"\n\r\0".contains(byte)).map(vote).sum::<i32>() >= 0
}

/// The detector always answers, and makes `äà` of a lone `да`.
fn is_believable(encoding: &'static Encoding, text: &str) -> bool {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_ascii());
    let (latin, others): (Vec<&str>, Vec<&str>) = words
        .filter(|word| word.chars().count() > 1)
        .partition(|word| word.contains(|c: char| c.is_ascii()));
    let letters: HashSet<char> = others.iter().flat_map(|word| word.chars()).collect();
    // Windows encodings make control characters of the bytes that they do not have.
    let has_gaps = text.contains(|c| matches!(c, '\u{80}'..='\u{9F}'));
    let is_a_script = encoding != WINDOWS_1252 && letters.len() >= FEWEST_DIFFERENT_LETTERS;
    !has_gaps && (others.len() <= latin.len() || is_a_script)
}
