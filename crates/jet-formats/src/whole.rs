//! All of a file or a stream as one state.

use std::io::{self, Read};

use encoding_rs::Encoding;
use jet_core::wire::{self, MAX_TEXT_BYTES};
use jet_core::{Error, ErrorCode, Image, ImageLimits, Setting, failure};
use serde_json::Value;

use crate::decoding::not_text;
use crate::faults::{self, unusable};
use crate::options::{InputFormat, ReadOptions};
use crate::text::{Text, Wait};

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
    let options = ReadOptions {
        format: InputFormat::Lines,
        is_stream: false,
        is_verbatim: false,
        ..options.clone()
    };
    let mut text = Text::new(source, &options);
    let limit = if options.has_windows { usize::MAX } else { MAX_TEXT_BYTES + 1 };
    if text.find(0, limit, Wait::Always, |_| false)? == limit {
        let error = failure!(
            LimitExceeded,
            wire::too_much_text(),
            ", or judge it in parts with ",
            Setting::Windows
        );
        return Ok(Err(error.past_limit(MAX_TEXT_BYTES as u64)));
    }
    let Ok(mut whole) = String::from_utf8(text.into_ahead()) else {
        return Ok(Err(faults::not_text(ErrorCode::InvalidRequest).error));
    };
    whole.truncate(whole.trim_end().len());
    Ok(if whole.is_empty() {
        Err(failure!(InvalidRequest, "there is no text to judge"))
    } else {
        Ok(whole)
    })
}
