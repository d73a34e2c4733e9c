//! Files that people take for tables, and that hold no text that Jet can read.

macro_rules! packed {
    ($tool:literal) => {
        concat!("compressed with ", $tool, "; unpack it, or pipe it in through `", $tool, " -dc`")
    };
}

macro_rules! stored {
    ($what:literal) => {
        concat!($what, "; export it as JSON lines or CSV")
    };
}

pub const IMAGE: &str = "an image; name it in a request's `images`";

/// Their first bytes, with what to do about each.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a zip archive or an .xlsx or .ods workbook; save the sheet as CSV"),
    (b"\xD0\xCF\x11\xE0", "an .xls workbook; save the sheet as CSV"),
    (b"7z\xBC\xAF\x27\x1C", "a 7z archive; unpack it"),
    (b"Rar!\x1A\x07", "a RAR archive; unpack it"),
    (b"\x1F\x8B", packed!("gzip")),
    (b"\x28\xB5\x2F\xFD", packed!("zstd")),
    (b"\xFD7zXZ\0", packed!("xz")),
    (b"\x5D\0\0\x80\0", packed!("lzma")),
    (b"BZh", packed!("bzip2")),
    (b"\x04\x22\x4D\x18", packed!("lz4")),
    (b"PAR1\x15", stored!("a Parquet file")),
    (b"ARROW1\0", stored!("an Arrow or Feather file")),
    (b"FEA1\0", stored!("a Feather file")),
    (b"Obj\x01", stored!("an Avro file")),
    (b"\x89HDF", stored!("an HDF5 file")),
    (b"\x93NUMPY", stored!("a NumPy array")),
    (b"\x80\x04\x95", stored!("a Python pickle")),
    (b"\x80\x05\x95", stored!("a Python pickle")),
    (b"SQLite format 3\0", stored!("an SQLite database")),
    (b"GGUF\x03", "a model, not an input"),
    (b"%PDF-", "a PDF document; save its text instead"),
    (b"\x89PNG", IMAGE),
    (b"\xFF\xD8\xFF", IMAGE),
    (b"\xFF\xFE\0\0", "UTF-32 text; save it as UTF-8"),
    (b"\0\0\xFE\xFF", "UTF-32 text; save it as UTF-8"),
];

/// An Arrow stream starts with this, and then with its schema's length in four bytes.
const ARROW_STREAM: &[u8] = b"\xFF\xFF\xFF\xFF";

/// Whether more bytes could change what [`describe`] makes of a file that starts so.
pub fn is_undecided(start: &[u8]) -> bool {
    let mut signatures = SIGNATURES.iter().map(|(signature, _)| *signature);
    signatures.any(|signature| signature.len() > start.len() && signature.starts_with(start))
        || (start.len() < 8 && start.iter().zip(ARROW_STREAM).all(|(a, b)| a == b))
}

/// What a file that starts so is, unless it may be text.
pub fn describe(start: &[u8]) -> Option<&'static str> {
    if let Some([_, _, _, 0, ..]) = start.strip_prefix(ARROW_STREAM) {
        return Some(stored!("an Arrow stream"));
    }
    SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)).map(|(_, what)| *what)
}
