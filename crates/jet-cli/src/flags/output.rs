//! The flags that say where answers go.

use std::path::PathBuf;

use jet_formats::{ExtraColumns, OutputFormat, Review, WriteOptions, unless_dash};

use super::{OverwriteFlag, one_of, weight::weight};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// How answers are written; csv and tsv need --questions [default: by the file's extension, or
    /// else jsonl]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<OutputFormat>())]
    output_format: Option<OutputFormat>,

    /// Start csv or tsv output with the byte-order mark that Excel needs to read UTF-8 [default:
    /// in a file, if the input has one]
    #[arg(long)]
    output_bom: bool,

    /// Write a table with more about each answer, and a column `check` that marks the doubtful rows
    #[arg(long)]
    review: bool,

    /// Under --review, mark the answers whose winner has less weight than this [default: for yes or
    /// no, 0.75 with jet-2b and 0.95 with another model; otherwise three times the runner-up's]
    #[arg(long, value_name = "P", value_parser = weight, requires = "review")]
    review_below: Option<f64>,

    /// Continue the output file that an interrupted run left, with the same input and settings
    #[arg(long)]
    resume: bool,

    /// Write counts and times to this file as JSON when the run ends
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,

    #[command(flatten)]
    pub overwrite: OverwriteFlag,
}

impl OutputFlags {
    pub fn is_stdout(&self) -> bool {
        unless_dash(&self.output).is_none()
    }

    pub fn options(&self, explains: bool, spans: bool) -> WriteOptions {
        WriteOptions {
            path: self.output.clone(),
            format: self.output_format,
            has_mark: self.output_bom,
            explains,
            extra: ExtraColumns {
                review: self.review.then_some(Review { below: self.review_below }),
                spans,
            },
            resume: self.resume,
        }
    }
}
