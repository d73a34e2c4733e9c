//! The flags that say what to read.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jet_formats::{Input, InputFormat, Questions, ReadOptions, unless_dash};

use super::reading::ReadingFlags;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The file or folder to read, or - for standard input
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    pub input: PathBuf,

    /// A JSON file of questions to ask about every row, which is then a state and not a request
    #[arg(long, value_name = "FILE")]
    questions: Option<PathBuf>,

    #[command(flatten)]
    pub reading: ReadingFlags,
}

impl InputFlags {
    /// Whether a person is typing the rows.
    pub fn is_typed(&self) -> bool {
        self.path().is_none() && io::stdin().is_terminal()
    }

    /// The input file, unless it is standard input.
    fn path(&self) -> Option<&Path> {
        unless_dash(&self.input)
    }

    /// What no output may overwrite. Standard input is `-`. Of a folder, that is only its rows.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let inputs = jet_formats::files_of(&self.input);
        inputs.into_iter().chain(self.questions.clone()).collect()
    }

    /// Opens `path` as these flags say, and as `adjust` does.
    pub fn open_with(
        &self,
        path: &Path,
        adjust: impl FnOnce(&mut ReadOptions) -> anyhow::Result<()>,
    ) -> anyhow::Result<Input> {
        let questions = self.questions.as_deref().map(read_questions).transpose()?;
        let mut options = self.reading.options(path, questions, InputFormat::Jsonl)?;
        options.limit = options.limit.filter(|_| path == self.input);
        adjust(&mut options)?;
        if path == self.input && self.is_typed() {
            tracing::info!("Reading from the terminal; --input FILE reads a file");
        }
        Ok(Input::open(unless_dash(path), options)?)
    }
}

fn read_questions(path: &Path) -> anyhow::Result<Questions> {
    let name = path.to_string_lossy();
    ensure!(
        path.exists() || !name.ends_with('?'),
        "--questions takes a JSON file; to ask one question as it stands: jet filter {name:?} FILE"
    );
    let questions = File::open(path).and_then(jet_formats::read_questions);
    questions.with_context(|| format!("cannot use --questions {name}"))
}
