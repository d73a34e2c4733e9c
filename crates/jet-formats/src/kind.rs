//! What a file is. Its first bytes tell, and for the formats that are text, its name.

use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

use encoding_rs::Encoding;
use regex::bytes::Regex;
use zip::ZipArchive;

use crate::options::{ReadOptions, Split};

/// So many of a file's first bytes tell its kind.
pub const START_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Empty,
    Image,
    Document(Document),
    Mailbox,
    Workbook(Workbook),
    Parquet,
    /// A zip or OLE container, until [`Kind::inside`] has looked into it.
    Container,
    /// A document or a picture that Jet cannot read, described with what to do about it. In a folder
    /// it fails, since it may hold what the user is looking for.
    Unreadable(&'static str),
    /// Anything else, described likewise. In a folder it is skipped.
    Binary(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    Pdf,
    Word,
    Html,
    Mail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workbook {
    Xlsx,
    Xlsb,
    Xls,
    Ods,
}

macro_rules! stored {
    ($what:literal) => {
        Kind::Binary(concat!($what, "; export it as Parquet, JSON lines or CSV"))
    };
}

macro_rules! foreign {
    ($what:literal) => {
        Kind::Unreadable(concat!($what, ", which Jet cannot read; save it as PDF or text"))
    };
}

pub const UNKNOWN: &str = "neither text nor a document, table or image that Jet reads";
const ENCRYPTED: Kind = Kind::Unreadable("encrypted; save a copy without the password");
const DAMAGED: Kind = Kind::Unreadable("damaged, or not what its extension says");

/// Patterns for a file's first bytes.
const SIGNATURES: &[(&str, Kind)] = &[
    (r"PK\x03\x04|\xD0\xCF\x11\xE0", Kind::Container),
    (r"PAR1\x15", Kind::Parquet),
    (r"%PDF-", Kind::Document(Document::Pdf)),
    (r"\x89PNG|\xFF\xD8\xFF", Kind::Image),
    (r"GIF8[79]a|RIFF....WEBP|BM.{8}..\x00\x00.\x00\x00\x00|II[*+]\x00|MM\x00[*+]", Kind::Image),
    (
        r"\x00...ftyp(hei[cxms]|hev[cx]|m[is]f1)",
        Kind::Unreadable("a HEIC image, which Jet cannot read; convert it to JPEG or PNG"),
    ),
    (
        r"\x00...ftypavi[fs]",
        Kind::Unreadable("an AVIF image, which Jet cannot read; convert it to JPEG or PNG"),
    ),
    (r"7z\xBC\xAF\x27\x1C", Kind::Binary("a 7z archive; unpack it")),
    (r"Rar!\x1A\x07", Kind::Binary("a RAR archive; unpack it")),
    (r".{257}ustar[\x00 ][0 ][0\x00]", Kind::Binary("a tar archive; unpack it")),
    (r"\x5D\x00\x00\x80\x00", Kind::Binary("compressed with lzma; pipe it in through `lzma -dc`")),
    (r"\x04\x22\x4D\x18", Kind::Binary("compressed with lz4; pipe it in through `lz4 -dc`")),
    (r"ARROW1\x00", stored!("an Arrow or Feather file")),
    (r"\xFF\xFF\xFF\xFF...\x00", stored!("an Arrow stream")),
    (r"FEA1\x00", stored!("a Feather file")),
    (r"Obj\x01", stored!("an Avro file")),
    (r"\x89HDF", stored!("an HDF5 file")),
    (r"\x93NUMPY", stored!("a NumPy array")),
    (r"\x80[\x04\x05]\x95", stored!("a Python pickle")),
    (r"SQLite format 3\x00", stored!("an SQLite database")),
    (r"GGUF\x03", Kind::Binary("a model, not an input")),
    (r"\xFF\xFE\x00\x00|\x00\x00\xFE\xFF", Kind::Binary("UTF-32 text; save it as UTF-8")),
];

fn starting_with(pattern: &str) -> Regex {
    Regex::new(&format!("(?s-u)^(?:{pattern})")).expect("the patterns are constants")
}

impl Kind {
    /// `start` is unpacked, and `extension` is the one before any `.gz`.
    pub fn of(start: &[u8], extension: &str, options: &ReadOptions) -> Self {
        let signed = Self::by_signature(start);
        if !options.reads_documents {
            return match signed {
                Some(Self::Image) if !start[0].is_ascii() => Self::Image,
                None if !start.contains(&0) || is_utf16(start) => Self::of_text(start),
                _ => Self::Binary(UNKNOWN),
            };
        }
        if let Some(kind) = signed {
            return kind;
        }
        // A log that was emptied while it was open begins with NULs.
        let may_be_log = ["log", "txt", "out"].contains(&extension)
            || extension.bytes().all(|it| it.is_ascii_digit());
        let is_text = !start.contains(&0)
            || is_utf16(start)
            || has_stray_nuls(start)
            || (may_be_log && start.iter().all(|&byte| byte == 0))
            || options.encoding.is_some()
            || options.split == Some(Split::Null);
        match (is_text.then(|| Self::of_text(start)), extension) {
            (Some(_), _) if options.is_format_given => Self::Text,
            // Its signature may come after other bytes.
            (_, "pdf") => Self::Document(Document::Pdf),
            (_, "docx" | "xlsx" | "xlsm" | "ods" | "parquet") => DAMAGED,
            (None, _) => Self::Binary(UNKNOWN),
            (Some(Self::Empty), _) => Self::Empty,
            _ if start.starts_with(b"{\\rtf") => foreign!("an RTF document"),
            (_, "html" | "htm" | "xhtml") => Self::Document(Document::Html),
            (_, "eml" | "mht" | "mhtml") => Self::Document(Document::Mail),
            (_, "mbox" | "mbx") => Self::Mailbox,
            (_, "xls") if start.trim_ascii_start().starts_with(b"<") => Self::Unreadable(
                "a web page or XML that is named .xls; open it in a spreadsheet and save it as .xlsx",
            ),
            _ => Self::by_markup(start, extension).unwrap_or(Self::Text),
        }
    }

    pub fn by_signature(start: &[u8]) -> Option<Self> {
        static PATTERNS: LazyLock<Vec<Regex>> =
            LazyLock::new(|| SIGNATURES.iter().map(|(it, _)| starting_with(it)).collect());
        PATTERNS.iter().position(|it| it.is_match(start)).map(|at| SIGNATURES[at].1)
    }

    fn of_text(start: &[u8]) -> Self {
        let content = &start[Encoding::for_bom(start).map_or(0, |(_, length)| length)..];
        // A zero is half of a space in UTF-16.
        let is_blank = |byte: &u8| byte.is_ascii_whitespace() || *byte == 0;
        let is_empty = start.len() < START_BYTES && content.iter().all(is_blank);
        if is_empty { Self::Empty } else { Self::Text }
    }

    /// For what comes from a pipe or has no extension. A mail in a Maildir may seem to have any.
    fn by_markup(start: &[u8], extension: &str) -> Option<Self> {
        // Each is compiled only if the extension leaves it open, since that slows a start.
        static HTML: LazyLock<Regex> = LazyLock::new(|| {
            starting_with(r"(?i)(\xEF\xBB\xBF)?\s*(<\?xml[^>]*>\s*)?(<!doctype html|<html[\s>])")
        });
        static SENDER: LazyLock<Regex> =
            LazyLock::new(|| in_header(r"from:[^\n]*(\n[ \t][^\n]*)?@"));
        static SENT: LazyLock<Regex> = LazyLock::new(|| {
            in_header("(mime-version|message-id|received|content-transfer-encoding):")
        });
        fn in_header(field: &str) -> Regex {
            starting_with(&format!(r"(?i)([\w-]+:[^\n]*\n([ \t][^\n]*\n)*)*{field}"))
        }
        let may_be_mail = !["txt", "text", "log", "patch", "diff"].contains(&extension);
        match extension {
            "" if HTML.is_match(start) => Some(Self::Document(Document::Html)),
            "" if starts_message(start) => Some(Self::Mailbox),
            _ if may_be_mail && SENDER.is_match(start) && SENT.is_match(start) => {
                Some(Self::Document(Document::Mail))
            }
            _ => None,
        }
    }

    /// What a container holds, by the names of its parts.
    pub fn inside(file: &File, start: &[u8]) -> Self {
        if start.starts_with(b"PK") {
            return ZipArchive::new(file).map_or(
                Self::Unreadable("a damaged or cut-off workbook, Word document or zip archive"),
                Self::inside_zip,
            );
        }
        let Ok(container) = cfb::CompoundFile::open(file) else {
            // Calamine reads some that break the format's rules, and says so of the others.
            return Self::Workbook(Workbook::Xls);
        };
        let parts = [
            ("EncryptedPackage", ENCRYPTED),
            ("Workbook", Self::Workbook(Workbook::Xls)),
            ("Book", Self::Workbook(Workbook::Xls)),
            ("WordDocument", foreign!("an old Word document (.doc)")),
            ("PowerPoint Document", foreign!("a PowerPoint presentation (.ppt)")),
            ("__properties_version1.0", foreign!("an Outlook message (.msg)")),
        ];
        let found = parts.into_iter().find(|(name, _)| container.exists(name));
        found.map_or(Self::Binary(UNKNOWN), |(_, kind)| kind)
    }

    fn inside_zip(mut archive: ZipArchive<&File>) -> Self {
        let mut media_type = String::new();
        if let Ok(part) = archive.by_name("mimetype") {
            let _ = part.take(100).read_to_string(&mut media_type);
        }
        let has = |start: &str| {
            let mut names = archive.file_names().flatten();
            names.any(|name| name.replace('\\', "/").to_ascii_lowercase().starts_with(start))
        };
        match () {
            () if has("xl/workbook.bin") => Self::Workbook(Workbook::Xlsb),
            () if has("xl/workbook") => Self::Workbook(Workbook::Xlsx),
            () if has("word/document") => Self::Document(Document::Word),
            () if has("ppt/") => foreign!("a PowerPoint presentation (.pptx)"),
            () if has("index/document.iwa") => foreign!("a Pages, Numbers or Keynote file"),
            () if media_type.contains("opendocument.spreadsheet") => Self::Workbook(Workbook::Ods),
            () if media_type.contains("opendocument") => foreign!("an OpenDocument text or slides"),
            () if media_type.contains("epub") => foreign!("an EPUB book"),
            () => Self::Binary("a zip archive; unpack it"),
        }
    }
}

/// Whether these lines are a mailbox's separator and the start of a header. Not every program escapes a
/// `From ` in a body.
pub fn starts_message(lines: &[u8]) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        starting_with(r"From (\S+ [^\n]*\d:\d\d[^\n]*\d{4}[^\n]*|\S+@\S+|-|) *\r?\n[\w-]+:[^/]")
    });
    PATTERN.is_match(lines)
}

fn is_utf16(start: &[u8]) -> bool {
    let is_zero_from = |first| start.iter().skip(first).step_by(2).all(|&byte| byte == 0);
    Encoding::for_bom(start).is_some() || is_zero_from(0) != is_zero_from(1)
}

/// A crash or a rotation leaves runs of NUL in a log. A binary file has other control bytes too, and
/// more such runs than lines.
fn has_stray_nuls(start: &[u8]) -> bool {
    let is_control = |byte: &u8| matches!(byte, 1..=6 | 0x0E..=0x1A | 0x1C..=0x1F);
    let runs = start.chunk_by(|a, b| (*a == 0) == (*b == 0)).filter(|run| run[0] == 0).count();
    !start.iter().any(is_control) && runs <= start.iter().filter(|&&byte| byte == b'\n').count()
}
