//! All of a file or a stream as one state, or as the questions that every row is asked.

use std::io::{self, Read};

use encoding_rs::Encoding;
use jet_core::wire::{self, MAX_LINE_BYTES, MAX_TEXT_BYTES, Mode};
use jet_core::{Error, ErrorCode, Image, ImageLimits, Setting, failure};
use serde_json::Value;

use crate::decoding::not_text;
use crate::faults::{checked_text, unusable};
use crate::options::{InputFormat, Questions, ReadOptions};
use crate::text::Text;

/// So many of a file's first bytes tell its kind.
pub const START_BYTES: u64 = 8 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Image,
    Binary,
    Empty,
}

impl Kind {
    pub fn of(start: &[u8]) -> Self {
        let marked = Encoding::for_bom(start);
        let is_utf16 = marked.is_some()
            || start.iter().skip(1).step_by(2).all(|&byte| byte == 0) && start.first() != Some(&0);
        let content = &start[marked.map_or(0, |(_, length)| length)..];
        match not_text::describe(start) {
            Some(not_text::IMAGE) => Self::Image,
            Some(_) => Self::Binary,
            None if start.contains(&0) && !is_utf16 => Self::Binary,
            None if start.len() < START_BYTES as usize && content.iter().all(is_blank) => {
                Self::Empty
            }
            None => Self::Text,
        }
    }
}

/// A zero is half of a space in UTF-16.
fn is_blank(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == 0
}

/// A state and its images: a text with none, or one image with no text.
pub fn read_whole(
    mut source: impl Read,
    options: &ReadOptions,
    limits: ImageLimits,
) -> io::Result<(Value, Vec<Image>)> {
    let mut start = Vec::new();
    source.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    match Kind::of(&start) {
        Kind::Image => {
            source.take(limits.max_bytes).read_to_end(&mut start)?;
            Ok((Value::Null, vec![Image::new(start)]))
        }
        Kind::Binary if options.encoding.is_none() => {
            let what = not_text::describe(&start).unwrap_or("neither text nor a PNG or JPEG image");
            Err(unusable(format!("it is {what}")))
        }
        _ => {
            let text = read_text(start.chain(source), options)?.map_err(unusable)?;
            Ok((text.into(), Vec::new()))
        }
    }
}

/// With `\n` line ends. Only its end is trimmed, so that a window's characters count as a reader's do.
pub(crate) fn read_text(
    source: impl Read,
    options: &ReadOptions,
) -> io::Result<Result<String, Error>> {
    let options = ReadOptions { format: InputFormat::Lines, is_stream: false, ..options.clone() };
    let max_bytes = if options.has_windows { usize::MAX } else { MAX_TEXT_BYTES };
    let Some(bytes) = Text::new(source, &options).into_rest(max_bytes)? else {
        let error = failure!(
            LimitExceeded,
            wire::too_much_text(),
            ", or judge it in parts with ",
            Setting::Windows
        );
        return Ok(Err(error.past_limit(MAX_TEXT_BYTES as u64)));
    };
    let (mut whole, fault) = checked_text(bytes, ErrorCode::InvalidRequest);
    whole.truncate(whole.trim_end().len());
    let empty = || whole.is_empty().then(|| failure!(InvalidRequest, "there is no text to judge"));
    Ok(fault.or_else(empty).map_or(Ok(whole), Err))
}

/// Reads a questions file, in any encoding that a file of requests may have.
pub fn read_questions(source: impl Read) -> io::Result<Questions> {
    let bytes = Text::new(source, &ReadOptions::requests(Mode::Text)).into_rest(MAX_LINE_BYTES)?;
    let too_large = || unusable(format!("it is larger than {} MiB", MAX_LINE_BYTES >> 20));
    wire::parse_questions(&bytes.ok_or_else(too_large)?).map_err(unusable)
}
