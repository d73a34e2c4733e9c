//! One file a subcommand. Each has its flags in `Args` and a `run` that takes them.

mod completions;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Completions(args) => completions::run(args),
        }
    }
}
