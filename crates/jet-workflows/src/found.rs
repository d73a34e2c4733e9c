//! What filtering and ranking give.

use jet_core::{Answer, AnsweredBy, Error};
use jet_formats::Heading;

/// A row, and where it stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Excerpt {
    /// As it stands in the input, with a line end. For a whole file or an e-mail, what the model read.
    pub text: String,
    /// Its file. None for standard input.
    pub path: Option<String>,
    /// The line that it starts on, from 1. None for a whole file.
    pub line: Option<u64>,
    /// Whether its file was found in a folder.
    pub is_in_folder: bool,
    /// Whether the model or a head judged it.
    pub answered_by: AnsweredBy,
    /// Whether only its start and its end were judged.
    pub truncated: bool,
}

/// These come in the order in which to print them.
#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every value is a row")]
pub enum Found {
    /// A filter has come to this file, or with None to standard input.
    File(Option<String>),
    /// The header of the table rows that follow, with its file.
    Heading(Heading, Option<String>),
    /// A row, or a file of a folder.
    #[non_exhaustive]
    Row {
        /// What it holds, and where.
        row: Excerpt,
        /// The probability or score that it was kept or ranked by.
        value: f64,
        /// Its answer.
        answer: Answer,
    },
    /// A row near one that is kept.
    Context(Excerpt),
    /// Rows were left out between two runs of context.
    Gap,
    /// A row or an input that could not be judged. The others still are.
    Failure(Error),
}
