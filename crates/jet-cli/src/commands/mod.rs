//! One file a subcommand. Each has its flags in `Args` and a `run` that takes them.

mod completions;
mod validate;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check an input without loading a model, and print an error line for each bad row
    Validate(validate::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Validate(args) => validate::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
