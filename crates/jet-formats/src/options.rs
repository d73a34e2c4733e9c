//! What the user says about an input: its format, its columns and the questions to ask.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

pub use encoding_rs::Encoding;
use indexmap::IndexMap;
use jet_core::profile::StateColumns;
use jet_core::wire::{MAX_LINE_BYTES, Mode};
use jet_core::{Error, Question};
pub use regex::bytes::Regex as Pattern;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::confinement::Confinement;
use crate::names::inner_extension;
use crate::notices::Notify;
use crate::sample::Sample;

pub type Questions = IndexMap<String, Question>;

/// How an input is divided into rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum InputFormat {
    /// One JSON value a line. Pretty-printed values are read too.
    #[default]
    Jsonl,
    /// The same, but an array at the top is always a list of rows.
    Json,
    /// A table, whose delimiter is most likely a comma.
    Csv,
    /// A table, whose delimiter is most likely a tab.
    Tsv,
    /// One text a line.
    Lines,
    /// An Excel workbook.
    Xlsx,
    /// An Excel workbook from before 2007.
    Xls,
    /// An OpenDocument spreadsheet.
    Ods,
    /// A Parquet file.
    Parquet,
    /// A mailbox, whose rows are its messages.
    Mbox,
}

impl InputFormat {
    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        match inner_extension(path).as_str() {
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "json" => Some(Self::Json),
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "txt" | "text" | "log" => Some(Self::Lines),
            "xlsx" | "xlsm" | "xlsb" => Some(Self::Xlsx),
            "xls" => Some(Self::Xls),
            "ods" => Some(Self::Ods),
            "parquet" | "pq" => Some(Self::Parquet),
            "mbox" | "mbx" => Some(Self::Mbox),
            _ => None,
        }
    }

    pub(crate) fn is_workbook(self) -> bool {
        matches!(self, Self::Xlsx | Self::Xls | Self::Ods)
    }
}

/// How the text of any file is divided into rows, whatever its format.
#[derive(Clone, Debug, Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Split {
    /// A row is a line.
    Lines,
    /// A row is a run of lines between blank ones.
    Paragraphs,
    /// A row starts at each line that matches.
    #[strum(to_string = "records {0}")]
    Records(Pattern),
    /// A row ends with NUL.
    Null,
}

impl PartialEq for Split {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Records(own), Self::Records(other)) => own.as_str() == other.as_str(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// How a table's cells are quoted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Quotes {
    /// In any of the other ways, as each cell shows.
    #[default]
    Auto,
    /// A quote inside quotes is written twice, as spreadsheets do.
    Doubled,
    /// A quote inside quotes has a backslash before it.
    Backslash,
    /// Cells are not quoted, so every quote is text.
    None,
}

/// The character between a table's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(u8);

impl Delimiter {
    const EXPECTED: &str =
        "expected `tab` or one ASCII character, other than a quote or a backslash";

    /// A delimiter as a message shows it.
    pub(crate) fn quoted(byte: u8) -> String {
        if byte == b'\t' { "tab".into() } else { format!("{:?}", char::from(byte)) }
    }
}

impl From<Delimiter> for u8 {
    fn from(delimiter: Delimiter) -> Self {
        delimiter.0
    }
}

impl TryFrom<u8> for Delimiter {
    type Error = &'static str;

    fn try_from(byte: u8) -> Result<Self, Self::Error> {
        let is_free = byte.is_ascii() && !b"\"\\\n\r".contains(&byte);
        is_free.then_some(Self(byte)).ok_or(Self::EXPECTED)
    }
}

impl FromStr for Delimiter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            [byte] => Self::try_from(*byte),
            _ if text.eq_ignore_ascii_case("tab") || text == "\\t" => Ok(Self(b'\t')),
            _ => Err(Self::EXPECTED),
        }
    }
}

/// Where a table's column names are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Header {
    /// In the first row, or below a title.
    #[default]
    Detect,
    OnLine(u64),
    /// Nowhere. The columns are then called 1, 2 and so on.
    Absent,
}

impl Header {
    /// The first line that may hold it.
    pub(crate) fn first_line(self) -> u64 {
        if let Self::OnLine(line) = self { line } else { 1 }
    }
}

/// The roles of a table's columns, or of JSON objects' fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    /// What the model sees. Empty means every column that has no other role.
    pub state: Vec<String>,
    pub labels: Vec<LabelColumn>,
    pub id: Option<String>,
    pub images: Vec<String>,
    /// Whether the answers that Jet added to the table are its labels. No resumable run sets it.
    #[serde(skip)]
    pub corrected: bool,
    /// The column that gives each row's group. No resumable run sets it either.
    #[serde(skip)]
    pub group: Option<String>,
}

impl Columns {
    /// Those that are asked for by name, not by number.
    pub(crate) fn names(&self) -> Vec<&str> {
        let labels = self.labels.iter().map(|label| &label.column);
        let names =
            self.state.iter().chain(labels).chain(&self.id).chain(&self.images).chain(&self.group);
        names.filter(|name| name.parse::<usize>().is_err()).map(String::as_str).collect()
    }
}

/// `QUESTION=COLUMN`, or just `COLUMN` where the question is plain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone)]
pub struct ReadOptions {
    pub mode: Mode,
    pub format: InputFormat,
    /// Whether the user has named the format, so that a web page or an e-mail is text like any other.
    pub is_format_given: bool,
    /// Whether nothing tells the format of an input that has no name, so that it may prove a table.
    pub may_be_table: bool,
    pub split: Option<Split>,
    /// A workbook's, by name or by number from 1.
    pub sheet: Option<String>,
    /// False for a folder whose answers began in a release that read only plain text, PNG and JPEG.
    pub reads_documents: bool,
    /// Whether blank lines are rows too, which fail as blank.
    pub keeps_blank_lines: bool,
    /// With these, each row is a state. Without them, each row is a whole request.
    pub questions: Option<Questions>,
    pub columns: Columns,
    pub header: Header,
    pub delimiter: Option<Delimiter>,
    pub quotes: Quotes,
    /// For an input with no byte-order mark.
    pub encoding: Option<&'static Encoding>,
    /// The contract's limit, unless a test or a fuzzer wants to reach it sooner.
    pub max_line_bytes: usize,
    /// Whether the input's writer may wait for answers before it sends more.
    pub is_stream: bool,
    /// Whether the engine cuts a long state or judges it in windows, so that a whole file may be of any length.
    pub takes_any_length: bool,
    /// Whether each row has just one cell: its text as it stands in the input, with a line end.
    pub is_verbatim: bool,
    /// Whether a column is taken for labels by its name alone.
    pub infers_labels: bool,
    /// Whether that name may be a question's id. It may not if the user did not choose the id.
    pub has_chosen_ids: bool,
    /// Whether a column such as `label` or `gold` is kept from the model unless it is asked for.
    pub hides_likely_labels: bool,
    /// What a profile was fitted on, and so what the model has to see.
    pub profile_columns: Option<StateColumns>,
    /// What warnings call the input, where it is one of many.
    pub name: Option<String>,
    /// The most rows that are read.
    pub limit: Option<u64>,
    /// Gives only some rows, once all are read.
    pub sample: Option<Sample>,
    /// The only folders below which files are read.
    pub confinement: Option<Confinement>,
    /// Whether a file is one row, as it would be in a folder.
    pub whole_files: bool,
    pub notify: Notify,
}

impl ReadOptions {
    /// For whole requests as JSON.
    pub fn requests(mode: Mode) -> Self {
        Self {
            mode,
            format: InputFormat::default(),
            is_format_given: false,
            may_be_table: false,
            split: None,
            sheet: None,
            reads_documents: true,
            keeps_blank_lines: false,
            questions: None,
            columns: Columns::default(),
            header: Header::default(),
            delimiter: None,
            quotes: Quotes::default(),
            encoding: None,
            max_line_bytes: MAX_LINE_BYTES,
            is_stream: false,
            takes_any_length: false,
            is_verbatim: false,
            infers_labels: true,
            has_chosen_ids: true,
            hides_likely_labels: true,
            profile_columns: None,
            name: None,
            limit: None,
            sample: None,
            confinement: None,
            whole_files: false,
            notify: Notify(Arc::new(drop)),
        }
    }

    /// Each message names its own encoding, so the bytes pass as they are.
    pub(crate) fn for_mailbox(&self) -> Self {
        let (format, encoding) = (InputFormat::Mbox, Some(encoding_rs::UTF_8));
        Self { format, encoding, may_be_table: false, ..self.clone() }
    }

    /// For rows that are states.
    pub fn states(format: InputFormat, questions: Questions) -> Self {
        Self { format, questions: Some(questions), ..Self::requests(Mode::Text) }
    }
}
