//! One file a subcommand. Each has its flags in `Args` and a `run` that takes them.

mod completions;
mod models;
mod pull;
mod validate;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check an input without loading a model, and print an error line for each bad row
    Validate(validate::Args),
    /// Download, verify and if need be convert a model, and print its path
    Pull(pull::Args),
    /// List the named models and those in the cache
    Models(models::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Validate(args) => validate::run(args),
            Self::Pull(args) => pull::run(args),
            Self::Models(args) => models::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
