//! The flags that say what to read.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::ensure;
use jet_formats::is_dash;
use jet_workflows::{EngineConfig, Job};

use super::reading::ReadingFlags;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The file or folder to read, or - for standard input
    #[arg(id = "input", long = "input", short = 'i', value_name = "FILE", default_value = "-")]
    pub path: PathBuf,

    /// A JSON file of questions to ask about every row, which is then a state and not a request
    #[arg(long, value_name = "FILE")]
    questions: Option<PathBuf>,

    #[command(flatten)]
    reading: ReadingFlags,
}

impl InputFlags {
    /// Whether a person is typing the rows.
    pub fn reads_terminal(&self) -> bool {
        is_dash(&self.path) && io::stdin().is_terminal()
    }

    pub fn job(&self, engine: EngineConfig) -> anyhow::Result<Job> {
        let mut job = self.reading.job(engine);
        if let Some(path) = &self.questions {
            let name = path.to_string_lossy();
            ensure!(
                path.exists() || !name.ends_with('?'),
                "--questions takes a JSON file; to ask one question as it stands: jet filter {name:?} FILE"
            );
            job = job.read_questions(path)?;
        }
        if self.reads_terminal() {
            tracing::info!("Reading from the terminal; --input FILE reads a file");
        }
        Ok(job)
    }
}
