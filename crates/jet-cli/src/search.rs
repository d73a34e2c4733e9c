//! What `jet filter` and `jet rank` share: their inputs, which `jet estimate` has too, and running a search.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jet_core::{Mention, Setting};
use jet_formats::{FileKind, OutputFile, is_dash};
use jet_workflows::{Error, Found, Job, Summary};

use crate::flags::{EngineFlags, ImageFlags, QuestionFlags, ReadingFlags, ServerFlag};
use crate::printer::{PrintFlags, Printer, Printing};
use crate::progress;

#[derive(clap::Args)]
pub struct RowsFlags {
    #[command(flatten)]
    pub question: QuestionFlags,

    /// Files of rows, or folders, documents and images, whose rows are files [default: standard input]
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

#[derive(clap::Args)]
pub struct SearchFlags {
    #[command(flatten)]
    pub rows: RowsFlags,

    #[command(flatten)]
    server: ServerFlag,

    #[command(flatten)]
    print: PrintFlags,
}

impl RowsFlags {
    /// With its paths, and standard output. `command` is for the messages.
    pub fn job(self, command: &str) -> anyhow::Result<(Job, Vec<PathBuf>, OutputFile)> {
        let mut paths = [self.input, self.paths].concat();
        paths.extend(paths.is_empty().then(|| "-".into()));
        paths.iter().try_for_each(|path| self.question.check_exists(path, command, ""))?;
        let job = self.reading.job(self.images.apply(self.engine.config()));
        let mut outputs = job.outputs_apart_from(paths.iter().map(AsRef::as_ref));
        let output = outputs.claim_stream(Setting::Output, Path::new("-"), FileKind::Answers)?;
        if reads_terminal(&paths) {
            tracing::info!("Reading from the terminal; a PATH after the question reads a file");
        }
        Ok((job, paths, output))
    }
}

pub fn reads_terminal(paths: &[PathBuf]) -> bool {
    paths.iter().any(|it| is_dash(it)) && io::stdin().is_terminal()
}

type Print<'a> = &'a mut dyn FnMut(Found) -> Result<(), Error>;

impl SearchFlags {
    /// Runs a workflow on the paths, and prints what it finds. `command` is for the messages, and
    /// `value_name` heads a table's column of values.
    pub fn run(
        self,
        command: &str,
        printing: Printing,
        value_name: &'static str,
        workflow: impl FnOnce(&Job, &[PathBuf], Print) -> Result<Summary, Error>,
    ) -> anyhow::Result<Summary> {
        let (job, paths, mut output) = self.rows.job(command)?;
        let job = self.server.apply(job)?;
        // The next program may print on the line that a bar is drawn on.
        let is_streaming = matches!(printing, Printing::AsJudged | Printing::Paths);
        let has_bar = !(reads_terminal(&paths) || (is_streaming && output.is_pipe()));

        let mut printer = Printer::new(printing, self.print, value_name, job.split.as_ref());
        let mut print = |found| {
            if let Found::Failure(error) = &found {
                tracing::error!("{}", error.clone().spelled(Mention::as_flag));
            }
            let text = printer.text(found);
            if !text.is_empty() {
                progress::suspend(|| output.append(text.as_bytes()))?;
            }
            Ok(())
        };
        let summary =
            progress::with_row_bar(&job.monitor, has_bar, || workflow(&job, &paths, &mut print))?;
        progress::sum_up_trial(summary, &job);
        output.append(printer.end().as_bytes())?;
        Ok(summary)
    }
}
