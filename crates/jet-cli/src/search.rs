//! What `jet filter` and `jet rank` share: their inputs, and printing what they find.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jet_core::Setting;
use jet_formats::{FileKind, OutputFile, unless_dash};
use jet_workflows::{Error, Found, Job, Question, Summary};

use crate::flags::{EngineFlags, ImageFlags, QuestionFlags, ReadingFlags};
use crate::messages;
use crate::progress::{self, RowBar};

#[derive(clap::Args)]
pub struct SearchFlags {
    #[command(flatten)]
    question: QuestionFlags,

    /// Files of rows, or folders and images, whose rows are files [default: standard input]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The same as PATH
    #[arg(long, short, value_name = "PATH", help_heading = "Input")]
    input: Vec<PathBuf>,

    #[command(flatten)]
    reading: ReadingFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

/// The arguments of a workflow, and where its rows go.
pub struct Search {
    pub job: Job,
    pub question: Question,
    pub paths: Vec<PathBuf>,
    pub printer: Printer,
}

pub struct Printer {
    output: OutputFile,
    /// The name of a first column for each row's value, if that is shown.
    pub value_column: Option<&'static str>,
    delimiter: char,
    has_printed: bool,
    bar: Option<RowBar>,
}

impl SearchFlags {
    /// `prints_at_once` is whether rows are printed while others are judged.
    pub fn prepare(self, command: &str, prints_at_once: bool) -> anyhow::Result<Search> {
        let question = self.question.question(command)?;
        let mut paths = [self.input, self.paths].concat();
        paths.extend(paths.is_empty().then(|| "-".into()));
        paths.iter().try_for_each(|path| self.question.check_exists(path, command, ""))?;
        let job = self.reading.job(self.images.apply(self.engine.config()));
        let mut outputs = job.outputs(paths.iter().map(AsRef::as_ref));
        let output = outputs.stream(Setting::Output, Path::new("-"), FileKind::Answers)?;
        let is_typed =
            paths.iter().any(|it| unless_dash(it).is_none()) && io::stdin().is_terminal();
        if is_typed {
            tracing::info!("Reading from the terminal; a PATH after the question reads a file");
        }
        // The next program may print on the line that a bar is drawn on.
        let has_bar = !(is_typed || (prints_at_once && output.is_pipe()));
        let bar = has_bar.then(|| RowBar::follow(&job.monitor)).transpose()?;
        let printer =
            Printer { output, value_column: None, delimiter: '\t', has_printed: false, bar };
        Ok(Search { job, question, paths, printer })
    }
}

impl Printer {
    pub fn print(&mut self, found: Found) -> Result<(), Error> {
        let cell = |text: &str, delimiter| self.value_column.map(|_| format!("{text}{delimiter}"));
        let text = match found {
            Found::Heading(heading) => {
                self.delimiter = heading.delimiter;
                // Without its byte-order mark, Excel misreads UTF-8.
                let mark = if heading.has_mark && !self.has_printed { "\u{feff}" } else { "" };
                let name = cell(self.value_column.unwrap_or_default(), self.delimiter);
                let line = [mark, &name.unwrap_or_default(), &heading.line].concat();
                if heading.line.is_empty() { String::new() } else { line }
            }
            Found::Row { text, value, .. } => {
                cell(&format!("{value:.4}"), self.delimiter).unwrap_or_default() + &text
            }
            Found::Failure(error) => {
                tracing::error!("{}", error.spelled(messages::as_flag));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.has_printed = true;
        self.write(&text)
    }

    pub fn write(&mut self, text: &str) -> Result<(), Error> {
        Ok(progress::suspend(|| self.output.append(text.as_bytes()))?)
    }

    pub fn finish(&mut self, summary: Summary, job: &Job) {
        self.bar = None;
        progress::sum_up_trial(summary, job);
    }
}
