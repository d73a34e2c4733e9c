//! The file of questions that every row is asked.

use std::io::{self, Read};

use jet_core::wire::{self, MAX_LINE_BYTES, Mode};

use crate::faults::unusable;
use crate::options::{Questions, ReadOptions};
use crate::text::{Text, Wait};

/// Reads a questions file, in any encoding that a file of requests may have.
pub fn read_questions(source: impl Read) -> io::Result<Questions> {
    let mut text = Text::new(source, &ReadOptions::requests(Mode::Text));
    let length = text.find(0, MAX_LINE_BYTES, Wait::Always, |_| false)?;
    if length == MAX_LINE_BYTES {
        return Err(unusable(format!("it is larger than {} MiB", MAX_LINE_BYTES >> 20)));
    }
    wire::parse_questions(text.ahead()).map_err(unusable)
}
