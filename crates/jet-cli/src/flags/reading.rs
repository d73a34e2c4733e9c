//! The flags that say how an input is read.

use std::path::Path;

use anyhow::ensure;
use jet_core::Question;
use jet_core::wire::Mode;
use jet_formats::{
    Columns, Delimiter, Encoding, Header, InputFormat, LabelColumn, Questions, Quotes, ReadOptions,
};

use super::engine::EngineFlags;
use super::one_of;
use crate::messages;

/// The id of a question that is given as an argument.
pub const QUESTION_ID: &str = "answer";

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Input")]
pub struct ReadingFlags {
    /// Read only the first N rows, for a quick trial
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub limit: Option<u64>,

    /// How the input is divided into rows [default: by its extension, or else jsonl; lines for
    /// filter and rank]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<InputFormat>())]
    input_format: Option<InputFormat>,

    /// The encoding of an input with no byte-order mark, such as shift_jis or windows-1251
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    input_encoding: Option<&'static Encoding>,

    /// The columns or JSON fields that the model sees, by name or number [default: the profile's, or
    /// all that have no other job and do not look like labels]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "questions")]
    state_columns: Vec<String>,

    /// A column of labels, which the model never sees; repeat it for more questions [default: a
    /// column with the question's id as its name]
    #[arg(long, value_name = "[QUESTION=]COLUMN", requires = "questions")]
    label_column: Vec<LabelColumn>,

    /// The column that gives each row's request_id [default: request_id]
    #[arg(long, value_name = "COLUMN", requires = "questions")]
    id_column: Option<String>,

    /// A column of image paths or data URLs, where images are read; repeat it for more images
    /// [default: images]
    #[arg(long, value_name = "COLUMN", requires = "questions")]
    image_column: Vec<String>,

    /// The character between a table's cells, or `tab` [default: the one that splits its rows evenly]
    #[arg(long, value_name = "C")]
    delimiter: Option<Delimiter>,

    /// How a quote is written inside a table's quoted cells; with none, every quote is text
    #[arg(long, value_name = "STYLE", default_value_t, value_parser = one_of::<Quotes>())]
    quotes: Quotes,

    /// The line of a table that names its columns [default: the first, or the one below a title]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,

    /// The table has no header, and its columns are called 1, 2 and so on
    #[arg(long, conflicts_with = "header_line")]
    no_header: bool,
}

impl ReadingFlags {
    pub fn names_label_columns(&self) -> bool {
        !self.label_column.is_empty()
    }

    pub fn names_images(&self) -> bool {
        !self.image_column.is_empty()
    }

    /// For the commands of the shell. No column has a job there but by a flag, or as the id.
    pub fn for_question(
        &self,
        input: &Path,
        question: &Question,
        engine: &EngineFlags,
    ) -> anyhow::Result<ReadOptions> {
        let questions = Questions::from([(QUESTION_ID.to_owned(), question.clone())]);
        let mode = if self.names_images() { Mode::Multimodal } else { Mode::Text };
        let options = self.options(input, Some(questions), InputFormat::Lines)?;
        let mut options = ReadOptions { mode, infers_labels: false, ..options };
        engine.prepare_reading(&mut options)?;
        Ok(options)
    }

    /// Whether any flag means that the input is divided into rows.
    pub fn speaks_of_rows(&self) -> bool {
        *self != Self { limit: self.limit, input_encoding: self.input_encoding, ..Self::default() }
    }

    /// For text. `usual` is the format of an input whose name tells none.
    pub fn options(
        &self,
        input: &Path,
        questions: Option<Questions>,
        usual: InputFormat,
    ) -> anyhow::Result<ReadOptions> {
        ensure!(
            !input.is_dir() || !self.speaks_of_rows(),
            "each file of the folder {} is one row, so it has no format and no columns",
            input.display()
        );
        // Requests are often kept in a .txt file, and plain lines mean nothing without questions.
        let by_extension = InputFormat::of_path(input)
            .filter(|&format| questions.is_some() || format != InputFormat::Lines);
        let implied = match by_extension {
            None | Some(InputFormat::Lines) if self.delimiter.is_some() => Some(InputFormat::Csv),
            format => format,
        };
        Ok(ReadOptions {
            format: self.input_format.or(implied).unwrap_or(usual),
            limit: self.limit,
            delimiter: self.delimiter,
            quotes: self.quotes,
            questions,
            columns: Columns {
                state: self.state_columns.clone(),
                labels: self.label_column.clone(),
                id: self.id_column.clone(),
                images: self.image_column.clone(),
                corrected: false,
            },
            header: match self.header_line {
                Some(line) => Header::OnLine(line),
                None if self.no_header => Header::Absent,
                None => Header::Detect,
            },
            encoding: self.input_encoding,
            notify: messages::log,
            ..ReadOptions::requests(Mode::Text)
        })
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1252, shift_jis, gbk or euc-kr")
}
