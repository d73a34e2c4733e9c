//! Steps on plain text that the formats share.

use std::io;

use encoding_rs::Encoding;
use itertools::Itertools;

use crate::options::ReadOptions;
use crate::text::decode;

/// A program that saves a text as UTF-8 may leave its old declaration in place.
pub fn decoded(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    options: &ReadOptions,
) -> io::Result<String> {
    let is_plainly_utf8 = !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
    match options.encoding.or(declared.filter(|_| !is_plainly_utf8)) {
        Some(encoding) => Ok(encoding.decode(bytes).0.into()),
        None => Ok(decode(bytes, options, usize::MAX)?.unwrap_or_default()),
    }
}

/// Without the spaces and blank lines of a layout, which cost tokens and say nothing.
pub fn tidy(text: &str) -> String {
    let is_space = |c: char| c.is_whitespace() || c.is_control();
    let line = |line: &str| line.split(is_space).filter(|word| !word.is_empty()).join(" ");
    // Newsletters pad their first line with hundreds of invisible characters.
    let text =
        text.replace(['\u{AD}', '\u{34F}', '\u{200B}', '\u{FEFF}'], "").replace(" \u{200C}", "");
    let unless_empty_cells =
        |line: String| if line.chars().all(|c| "| ".contains(c)) { String::new() } else { line };
    let mut lines = text
        .lines()
        .map(line)
        .map(unless_empty_cells)
        .dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n").trim().to_owned()
}
