//! The format of an output, by what the user asks for or by the file's name.

use std::io;
use std::path::PathBuf;

use jet_core::{Error, Setting, phrase};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::table::ExtraColumns;
use crate::faults::refuse;
use crate::names::extension;
use crate::options::ReadOptions;

/// Extensions that promise a format which Jet does not write.
const NOT_WRITTEN: [&str; 21] = [
    "xlsm", "xls", "ods", "numbers", "docx", "pdf", "html", "xml", "yaml", "yml", "arrow",
    "feather", "pkl", "db", "sqlite", "gz", "bz2", "xz", "zst", "zip", "7z",
];

/// How answers are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum OutputFormat {
    /// One response a line.
    #[default]
    Jsonl,
    /// The input's columns, each question's answer and confidence, and any error.
    Csv,
    /// The same, with tabs between the cells.
    Tsv,
    /// The same as an Excel workbook, whose cells have types.
    Xlsx,
    /// The same as Parquet.
    Parquet,
}

impl OutputFormat {
    /// Whether its rows go through a journal, which is CSV.
    pub(crate) fn is_typed(self) -> bool {
        matches!(self, Self::Xlsx | Self::Parquet)
    }

    /// JSON lines have none.
    pub(crate) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv | Self::Xlsx | Self::Parquet => Some(b','),
            Self::Tsv => Some(b'\t'),
            _ => None,
        }
    }
}

/// What the user says about the output.
pub struct WriteOptions {
    /// A file, or `-`.
    pub path: PathBuf,
    /// `None` leaves it to the file's name.
    pub format: Option<OutputFormat>,
    /// Whether a table starts with a byte-order mark.
    pub has_mark: bool,
    /// Whether the responses hold explanations.
    pub explains: bool,
    pub extra: ExtraColumns,
    pub resume: bool,
    /// What heads are held to, if they answer some rows, and the seed of their samples.
    pub agreement: Option<(f64, u64)>,
}

impl WriteOptions {
    /// `begun` is the format of the rows that this run continues.
    pub(crate) fn choose_format(
        &self,
        input: &ReadOptions,
        begun: Option<OutputFormat>,
    ) -> io::Result<OutputFormat> {
        let extension = extension(&self.path);
        let format = match (self.format.or(begun), extension.as_str()) {
            (Some(format), _) => format,
            (None, "csv") => OutputFormat::Csv,
            (None, "tsv") => OutputFormat::Tsv,
            (None, "xlsx") => OutputFormat::Xlsx,
            (None, "parquet" | "pq") => OutputFormat::Parquet,
            (None, "") if self.extra.review.is_some() => OutputFormat::Csv,
            (None, other) if NOT_WRITTEN.contains(&other) => refuse!(
                "Jet does not write .{other} files; a name that ends in .csv, .xlsx or .parquet gives a \
                 table, and ",
                Setting::OutputFormat,
                " chooses a format for any name"
            ),
            _ => OutputFormat::Jsonl,
        };
        let obstacle = if input.questions.is_none() {
            let [one, file] = [Setting::Question.set_to("TEXT"), Setting::Questions.set_to("FILE")];
            Some(phrase!("needs the same questions for every row, from ", file, " or ", one))
        } else {
            self.explains.then(|| phrase!("has no place for ", Setting::Explain))
        };
        let (name, is_review) = (format.to_string().to_uppercase(), self.extra.review.is_some());
        let advise = |format| phrase!("; use ", Setting::OutputFormat.set_to(format));
        match (format.delimiter(), obstacle) {
            (_, Some(why)) if is_review => refuse!(Setting::Review, " writes a table, which ", why),
            (Some(_), Some(why)) => refuse!("{name} output ", why, advise(OutputFormat::Jsonl)),
            (None, _) if self.has_mark || is_review => {
                let flag = if self.has_mark { Setting::OutputBom } else { Setting::Review };
                refuse!(flag, " is for tables, and the output is jsonl", advise(OutputFormat::Csv))
            }
            _ => Ok(format),
        }
    }
}
