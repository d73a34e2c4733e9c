//! What the user says about an input: its format, its columns and the questions to ask.

use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

pub use encoding_rs::Encoding;
use indexmap::IndexMap;
use jet_core::wire::{self, MAX_LINE_BYTES, Mode};
use jet_core::{Phrase, Question};
use serde::Serialize;

use crate::faults::unusable;
use crate::text::{Text, Wait};

pub type Questions = IndexMap<String, Question>;

jet_core::named_enum! {
    /// How an input is divided into rows.
    InputFormat {
        /// One JSON value a line. Pretty-printed values are read too.
        Jsonl = "jsonl",
        /// The same, but an array at the top is always a list of rows.
        Json = "json",
        /// A table, whose delimiter is most likely a comma.
        Csv = "csv",
        /// A table, whose delimiter is most likely a tab.
        Tsv = "tsv",
        /// One text a line.
        Lines = "lines",
    }
}

impl InputFormat {
    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "json" => Some(Self::Json),
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "txt" | "text" | "log" => Some(Self::Lines),
            _ => None,
        }
    }
}

/// Where a table's column names are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Header {
    /// In the first row, or below a title.
    #[default]
    Detect,
    OnLine(u64),
    /// Nowhere. The columns are then called 1, 2 and so on.
    Absent,
}

/// The roles of a table's columns, or of JSON objects' fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Columns {
    /// What the model sees. Empty means every column that has no other role.
    pub state: Vec<String>,
    pub labels: Vec<LabelColumn>,
    pub id: Option<String>,
    pub images: Vec<String>,
}

/// `QUESTION=COLUMN`, or just `COLUMN` where the question is plain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LabelColumn {
    pub question: Option<String>,
    pub column: String,
}

impl FromStr for LabelColumn {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once('=') {
            Some((id, column)) => Self { question: Some(id.into()), column: column.into() },
            None => Self { question: None, column: text.into() },
        })
    }
}

#[derive(Clone, Debug)]
pub struct ReadOptions {
    pub mode: Mode,
    pub format: InputFormat,
    /// With these, each row is a state. Without them, each row is a whole request.
    pub questions: Option<Questions>,
    pub columns: Columns,
    pub header: Header,
    /// For an input with no byte-order mark.
    pub encoding: Option<&'static Encoding>,
    /// The contract's limit, unless a test or a fuzzer wants to reach it sooner.
    pub max_line_bytes: usize,
    pub notify: fn(Notice),
}

/// Something that the user should know about how the input is read.
#[derive(Clone, Debug)]
pub enum Notice {
    Note(Phrase),
    /// About a guess that may be wrong.
    Warning(Phrase),
}

impl ReadOptions {
    /// For whole requests as JSON.
    pub fn requests(mode: Mode) -> Self {
        Self {
            mode,
            format: InputFormat::default(),
            questions: None,
            columns: Columns::default(),
            header: Header::default(),
            encoding: None,
            max_line_bytes: MAX_LINE_BYTES,
            notify: drop,
        }
    }

    /// For rows that are states.
    pub fn states(format: InputFormat, questions: Questions) -> Self {
        Self { format, questions: Some(questions), ..Self::requests(Mode::Text) }
    }
}

/// Reads a questions file, in any encoding that an input may have.
pub fn read_questions(source: impl Read) -> io::Result<Questions> {
    let mut text = Text::new(source, None);
    let length = text.find(0, MAX_LINE_BYTES, Wait::Always, |_| false)?;
    if length == MAX_LINE_BYTES {
        return Err(unusable(format!("it is larger than {} MiB", MAX_LINE_BYTES >> 20)));
    }
    wire::parse_questions(text.ahead()).map_err(unusable)
}
