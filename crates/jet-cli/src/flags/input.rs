//! The flags that say what to read.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use jet_formats::is_dash;
use jet_workflows::{EngineConfig, Job};

use super::question::AnswerFlags;
use super::reading::ReadingFlags;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The file or folder to read, or - for standard input [default: -]
    #[arg(help_heading = None)]
    file: Option<PathBuf>,

    /// The same as FILE
    #[arg(long, short, value_name = "FILE", conflicts_with = "file")]
    input: Option<PathBuf>,

    /// One question to ask about every row, with the id q
    #[arg(long, value_name = "TEXT", conflicts_with = "questions", help_heading = "Question")]
    question: Option<String>,

    /// A JSON file of questions to ask about every row [default: the profile's, unless the rows are
    /// requests]
    #[arg(long, value_name = "FILE", help_heading = "Question")]
    questions: Option<PathBuf>,

    #[command(flatten)]
    answers: AnswerFlags,

    #[command(flatten)]
    reading: ReadingFlags,
}

impl InputFlags {
    pub fn path(&self) -> &Path {
        self.file.as_deref().or(self.input.as_deref()).unwrap_or(Path::new("-"))
    }

    /// Whether a person is typing the rows.
    pub fn reads_terminal(&self) -> bool {
        is_dash(self.path()) && io::stdin().is_terminal()
    }

    pub fn job(&self, engine: EngineConfig) -> anyhow::Result<Job> {
        let mut job = self.reading.job(engine);
        if let Some(path) = &self.questions {
            let name = path.to_string_lossy();
            ensure!(
                path.exists() || !name.ends_with('?'),
                "--questions takes a JSON file; to ask one question as it stands: --question {name:?}"
            );
            job = job.read_questions(path)?;
        }
        if let Some(text) = &self.question {
            ensure!(!text.trim().is_empty(), "--question is empty");
            ensure!(
                !text.ends_with(".json") || text.contains(' '),
                "--question takes the question itself; for a file of them: --questions {text}"
            );
            job = job.only_question(self.answers.question(text)?);
        }
        let name = self.path().to_string_lossy();
        ensure!(
            self.path().exists() || !name.ends_with('?'),
            "there is no file {name:?}; to ask that about each row: FILE --question {name:?}"
        );
        if self.reads_terminal() {
            tracing::info!("Reading from the terminal; a FILE after the command reads that");
        }
        Ok(job)
    }
}
