//! The flags that say what to read.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Context;
use jet_core::wire::Mode;
use jet_formats::{
    Columns, Delimiter, Encoding, Header, Input, InputFormat, LabelColumn, Quotes, ReadOptions,
    unless_dash,
};

use super::one_of;
use crate::messages;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The file to read, or - for standard input
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    pub input: PathBuf,

    /// A JSON file of questions to ask about every row, which is then a state and not a request
    #[arg(long, value_name = "FILE")]
    questions: Option<PathBuf>,

    /// How the input is divided into rows [default: by its extension, or else jsonl]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<InputFormat>(InputFormat::NAMES))]
    input_format: Option<InputFormat>,

    /// The encoding of an input with no byte-order mark, such as shift_jis or windows-1251
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    input_encoding: Option<&'static Encoding>,

    /// The columns or JSON fields that the model sees, by name or number [default: all that have no
    /// other job]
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
    #[arg(long, value_name = "STYLE", default_value_t, value_parser = one_of::<Quotes>(Quotes::NAMES))]
    quotes: Quotes,

    /// The line of a table that names its columns [default: the first, or the one below a title]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,

    /// The table has no header, and its columns are called 1, 2 and so on
    #[arg(long, conflicts_with = "header_line")]
    no_header: bool,
}

impl InputFlags {
    /// Whether a person is typing the rows.
    pub fn is_typed(&self) -> bool {
        self.path().is_none() && io::stdin().is_terminal()
    }

    pub fn names_label_columns(&self) -> bool {
        !self.label_column.is_empty()
    }

    /// The input file, unless it is standard input.
    fn path(&self) -> Option<&Path> {
        unless_dash(&self.input)
    }

    /// What no output may overwrite. Standard input is `-`.
    pub fn files_read(&self) -> Vec<PathBuf> {
        [&self.input].into_iter().chain(&self.questions).cloned().collect()
    }

    pub fn open(&self, mode: Mode) -> anyhow::Result<Input> {
        self.open_labelled(&self.input, mode, false)
    }

    /// Opens `path` as these flags say. With `corrected`, Jet's answers in it are its labels.
    pub fn open_labelled(&self, path: &Path, mode: Mode, corrected: bool) -> anyhow::Result<Input> {
        let mut options = self.read_options(path, mode)?;
        options.columns.corrected = corrected;
        if path == self.input && self.is_typed() {
            tracing::info!("Reading from the terminal; --input FILE reads a file");
        }
        Ok(Input::open(unless_dash(path), options)?)
    }

    fn read_options(&self, input: &Path, mode: Mode) -> anyhow::Result<ReadOptions> {
        let read = |path: &PathBuf| {
            File::open(path)
                .and_then(jet_formats::read_questions)
                .with_context(|| format!("cannot use --questions {}", path.display()))
        };
        let questions = self.questions.as_ref().map(read).transpose()?;
        // Requests are often kept in a .txt file, and plain lines mean nothing without questions.
        let by_extension = InputFormat::of_path(input)
            .filter(|&format| questions.is_some() || format != InputFormat::Lines);
        let implied = match by_extension {
            None | Some(InputFormat::Lines) if self.delimiter.is_some() => Some(InputFormat::Csv),
            format => format,
        };
        Ok(ReadOptions {
            format: self.input_format.or(implied).unwrap_or_default(),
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
            ..ReadOptions::requests(mode)
        })
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1252, shift_jis, gbk or euc-kr")
}
