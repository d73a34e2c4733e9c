//! Turning a stream of bytes into UTF-8 with `\n` line ends, a chunk at a time.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Stands in for bytes that could not be decoded. It is never valid in UTF-8, so the row that holds
/// it fails, where U+FFFD would change the row's text without a word.
const UNDECODABLE: u8 = 0xFF;

pub const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Files that people take for tables, by their first bytes, with what to do about each.
const NOT_TEXT: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a zip archive or an .xlsx or .ods workbook; save the sheet as CSV"),
    (b"\xD0\xCF\x11\xE0", "an .xls workbook; save the sheet as CSV"),
    (b"\x1F\x8B", "compressed with gzip; unpack it, or pipe it in through `gzip -dc`"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it, or pipe it in through `zstd -dc`"),
    (b"PAR1\x15", "a Parquet file; export it as JSON lines or CSV"),
    (b"%PDF-", "a PDF document; save its text instead"),
    (b"\x89PNG", "an image; name it in a request's `images`"),
    (b"\xFF\xD8\xFF", "an image; name it in a request's `images`"),
    (b"\xFF\xFE\0\0", "UTF-32 text; save it as UTF-8"),
    (b"\0\0\xFE\xFF", "UTF-32 text; save it as UTF-8"),
];

/// Whether more bytes could change what [`Decoding::detect`] makes of a file that starts so.
pub fn is_undecided(start: &[u8]) -> bool {
    let mut signatures = NOT_TEXT.iter().map(|(signature, _)| *signature).chain([UTF8_MARK]);
    start.len() < 2
        || signatures.any(|signature| signature.len() > start.len() && signature.starts_with(start))
}

pub struct Decoding {
    /// `None` for UTF-8, which passes through unchecked so that each row is judged alone.
    decoder: Option<Decoder>,
    is_guess: bool,
    after_carriage_return: bool,
}

impl Decoding {
    /// Chooses by the byte-order mark, then by what the user named. Returns the mark's length too.
    /// The error says what the input is instead of text.
    pub fn detect(
        start: &[u8],
        named: Option<&'static Encoding>,
    ) -> Result<(Self, usize), &'static str> {
        if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(what);
        }
        let unmarked_utf16 = match start {
            [1..=0x7F, 0, ..] => Some(UTF_16LE),
            [0, 1..=0x7F, ..] => Some(UTF_16BE),
            _ => None,
        };
        let known = Encoding::for_bom(start).or(named.or(unmarked_utf16).map(|found| (found, 0)));
        let (encoding, mark_length) = known.unwrap_or((UTF_8, 0));
        let decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
        Ok((Self { decoder, is_guess: known.is_none(), after_carriage_return: false }, mark_length))
    }

    /// Whether UTF-8 was only assumed.
    pub fn is_guess(&self) -> bool {
        self.is_guess
    }

    /// Appends the text of `chunk` to `text`. An empty chunk is the end of the input.
    pub fn decode(&mut self, chunk: &[u8], text: &mut Vec<u8>) {
        let decoded = self.decoder.as_mut().map(|decoder| transcode(decoder, chunk));
        let chunk = decoded.as_deref().unwrap_or(chunk);
        if !self.after_carriage_return && !chunk.contains(&b'\r') {
            return text.extend_from_slice(chunk);
        }
        for &byte in chunk {
            // A carriage return ends its line at once: a stream may send nothing after it.
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\r' => text.push(b'\n'),
                _ => text.push(byte),
            }
            self.after_carriage_return = byte == b'\r';
        }
    }
}

fn transcode(decoder: &mut Decoder, mut chunk: &[u8]) -> Vec<u8> {
    let is_last = chunk.is_empty();
    let mut text = Vec::new();
    let mut piece = [0; 4096];
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(chunk, &mut piece, is_last);
        text.extend_from_slice(&piece[..written]);
        chunk = &chunk[read..];
        match result {
            DecoderResult::InputEmpty => return text,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => text.push(UNDECODABLE),
        }
    }
}
