//! Text that is not UTF-8 in a file that does not say what it is.

use encoding_rs::WINDOWS_1252;
use jet_core::{Setting, phrase};

use crate::options::Notice;

/// Reads such text as Windows-1252, which is what Excel saves in Western locales, unless it looks
/// like something else.
pub struct LegacyText {
    notify: fn(Notice),
    has_warned: bool,
}

impl LegacyText {
    pub fn new(notify: fn(Notice)) -> Self {
        Self { notify, has_warned: false }
    }

    /// `may_guess` is false when the encoding is known, and invalid text is therefore damaged.
    /// The error holds what can be shown of such text.
    pub fn decode(&mut self, bytes: Vec<u8>, line: u64, may_guess: bool) -> Result<String, String> {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => error.into_bytes(),
        };
        if !may_guess || !looks_western(&bytes) {
            return Err(String::from_utf8_lossy(&bytes).into_owned());
        }
        if !std::mem::replace(&mut self.has_warned, true) {
            (self.notify)(Notice::Warning(phrase!(
                "line {line} is not UTF-8, so such lines are read as Windows-1252; ",
                Setting::InputEncoding,
                " names another encoding",
            )));
        }
        Ok(WINDOWS_1252.decode_without_bom_handling(&bytes).0.into_owned())
    }
}

/// Western text has its accents here and there. In Cyrillic, Greek or East Asian encodings most
/// bytes are outside ASCII, and damaged UTF-8 keeps some of its characters.
fn looks_western(bytes: &[u8]) -> bool {
    const UNASSIGNED: [u8; 5] = [0x81, 0x8D, 0x8F, 0x90, 0x9D];
    let outside_ascii = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    let is_dense = outside_ascii >= 4 && outside_ascii * 5 > bytes.len() * 2;
    let has_run = bytes.split(u8::is_ascii).any(|run| run.len() >= 4);
    let has_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    !(is_dense || has_run || has_utf8 || bytes.iter().any(|byte| UNASSIGNED.contains(byte)))
}
