//! The flags that say how an input is read.

use jet_core::Mention;
use jet_workflows::{
    Delimiter, Encoding, EngineConfig, InputFormat, Job, LabelColumn, Monitor, Pattern, Quotes,
    Split,
};

use super::one_of;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadingFlags {
    /// Read only the first N rows, for a quick trial
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,

    /// Use only N rows, drawn at random by --seed, for a fair trial
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,

    /// How the input is divided into rows [default: by its extension, or else jsonl; lines for
    /// filter and rank]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<InputFormat>(), group = "division")]
    input_format: Option<InputFormat>,

    /// A row is a line. With this or the next three flags, a folder's rows are those inside its files
    #[arg(long, group = "division")]
    lines: bool,

    /// A row is a run of lines between blank ones
    #[arg(long, group = "division")]
    paragraphs: bool,

    /// A row starts at each line that matches this regular expression
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new, group = "division")]
    #[arg(allow_hyphen_values = true)]
    records: Option<Pattern>,

    /// A row ends with NUL, and is printed so
    #[arg(long, short = 'z', group = "division")]
    null_data: bool,

    /// A workbook's sheet [default: the only one that has rows]
    #[arg(long, value_name = "NAME|N")]
    sheet: Option<String>,

    /// The encoding of an input with no byte-order mark, such as shift_jis or windows-1251
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    input_encoding: Option<&'static Encoding>,

    /// The columns or JSON fields that the model sees, by name, by number, or nested as in data.text [default: the profile's, or
    /// all that have no other job and do not look like labels]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    state_columns: Vec<String>,

    /// A column of labels, which the model never sees; repeat it for more questions [default: a
    /// column with the question's id as its name]
    #[arg(long, value_name = "[QUESTION=]COLUMN")]
    label_column: Vec<LabelColumn>,

    /// The column that gives each row's request_id [default: request_id]
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,

    /// A column of image paths or data URLs, where images are read; repeat it for more images
    /// [default: images]
    #[arg(long, value_name = "COLUMN")]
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
    /// A job that reads as these flags say, and logs in the command's words.
    pub fn job(&self, engine: EngineConfig) -> Job {
        let mut job = Job::new(engine);
        job.input_format = self.input_format;
        let splits = [
            (self.lines, Split::Lines),
            (self.paragraphs, Split::Paragraphs),
            (self.null_data, Split::Null),
        ];
        let flagged = splits.into_iter().find_map(|(is_given, split)| is_given.then_some(split));
        job.split = flagged.or(self.records.clone().map(Split::Records));
        job.sheet = self.sheet.clone();
        job.input_encoding = self.input_encoding;
        (job.limit, job.sample) = (self.limit, self.sample);
        job.delimiter = self.delimiter;
        job.quotes = self.quotes;
        job.state_columns = self.state_columns.clone();
        job.label_column = self.label_column.clone();
        job.id_column = self.id_column.clone();
        job.image_column = self.image_column.clone();
        job.header_line = self.header_line;
        job.no_header = self.no_header;
        job.monitor = Monitor::new(|notice| notice.log(Mention::as_flag));
        job.monitor.spelling = Mention::as_flag;
        job
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1252, shift_jis, gbk or euc-kr")
}
