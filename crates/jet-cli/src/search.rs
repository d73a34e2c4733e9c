//! What `jet filter` and `jet rank` share: their inputs, and printing what they find.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jet_core::Setting;
use jet_formats::{FileKind, is_dash};
use jet_workflows::{Error, Found, Job, Summary};

use crate::flags::{EngineFlags, ImageFlags, QuestionFlags, ReadingFlags};
use crate::messages;
use crate::progress;

#[derive(clap::Args)]
pub struct SearchFlags {
    #[command(flatten)]
    pub question: QuestionFlags,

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

/// What a command prints.
#[derive(Clone, Copy, PartialEq)]
pub enum Printing {
    /// Rows, while others are being judged.
    AsJudged,
    /// Rows, at the end. Given a name, each row's value goes in a first column of that name.
    AtEnd(Option<&'static str>),
    /// Only how many rows there are.
    Count,
}

type Print<'a> = &'a mut dyn FnMut(Found) -> Result<(), Error>;

impl SearchFlags {
    /// Runs a workflow on the paths, and prints what it finds. `command` is for the messages.
    pub fn run(
        self,
        command: &str,
        printing: Printing,
        workflow: impl FnOnce(&Job, &[PathBuf], Print) -> Result<Summary, Error>,
    ) -> anyhow::Result<Summary> {
        let mut paths = [self.input, self.paths].concat();
        paths.extend(paths.is_empty().then(|| "-".into()));
        paths.iter().try_for_each(|path| self.question.check_exists(path, command, ""))?;
        let job = self.reading.job(self.images.apply(self.engine.config()));
        let mut outputs = job.outputs_apart_from(paths.iter().map(AsRef::as_ref));
        let mut output =
            outputs.claim_stream(Setting::Output, Path::new("-"), FileKind::Answers)?;
        let reads_terminal = paths.iter().any(|it| is_dash(it)) && io::stdin().is_terminal();
        if reads_terminal {
            tracing::info!("Reading from the terminal; a PATH after the question reads a file");
        }
        // The next program may print on the line that a bar is drawn on.
        let has_bar = !(reads_terminal || (printing == Printing::AsJudged && output.is_pipe()));

        let column = if let Printing::AtEnd(name) = printing { name } else { None };
        let (mut delimiter, mut is_start) = ('\t', true);
        let mut print = |found| {
            let (mark, first_cell, line) = match found {
                Found::Failure(error) => {
                    tracing::error!("{}", error.spelled(messages::as_flag));
                    return Ok(());
                }
                _ if printing == Printing::Count => return Ok(()),
                Found::Heading(heading) => {
                    delimiter = heading.delimiter;
                    // Without its byte-order mark, Excel misreads UTF-8.
                    let mark = if heading.has_mark && is_start { "\u{feff}" } else { "" };
                    (mark, column.map(String::from), heading.line)
                }
                Found::Row { text, value, .. } => ("", column.map(|_| format!("{value:.4}")), text),
                _ => return Ok(()),
            };
            is_start = false;
            let cell = first_cell.map(|cell| format!("{cell}{delimiter}")).unwrap_or_default();
            // A table with no header has an empty heading.
            let text = if line.is_empty() { line } else { format!("{mark}{cell}{line}") };
            Ok(progress::suspend(|| output.append(text.as_bytes()))?)
        };
        let summary =
            progress::with_row_bar(&job.monitor, has_bar, || workflow(&job, &paths, &mut print))?;
        progress::sum_up_trial(summary, &job);
        if printing == Printing::Count {
            output.append(format!("{}\n", summary.rows).as_bytes())?;
        }
        Ok(summary)
    }
}
