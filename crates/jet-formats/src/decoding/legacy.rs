//! The encoding of a table that has bytes outside ASCII and does not say what they are.

use std::collections::HashSet;

use chardetng::{EncodingDetector, Utf8Detection};
use encoding_rs::{Encoding, WINDOWS_1252};

/// The detector asks for the text's country as a domain. With none it reads `£5` as `Ł5`.
const WESTERN: &[u8] = b"uk";
/// With fewer, the detector mistakes one script for another.
const FEWEST_DIFFERENT_LETTERS: usize = 8;

/// `None` leaves the text to be read as UTF-8, so that each line that is not fails by itself.
/// The `sample` follows what the `detector` has been fed.
pub fn guess(
    detector: &mut EncodingDetector,
    sample: &[u8],
    is_all: bool,
) -> Option<&'static Encoding> {
    if is_mostly_utf8(sample, is_all) {
        return None;
    }
    detector.feed(sample, is_all);
    let encoding = detector.guess(Some(WESTERN), Utf8Detection::Deny);
    is_believable(encoding, &encoding.decode_without_bom_handling(sample).0).then_some(encoding)
}

fn is_mostly_utf8(sample: &[u8], is_all: bool) -> bool {
    let lines = sample.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
    let vote = |line: &[u8]| match str::from_utf8(line) {
        Err(error) if is_all || error.error_len().is_some() => -1,
        _ => i32::from(!line.is_ascii()),
    };
    lines.map(vote).sum::<i32>() >= 0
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
