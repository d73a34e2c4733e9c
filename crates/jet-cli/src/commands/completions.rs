//! `jet completions`.

use std::io::{self, Write};

use clap::CommandFactory;

use crate::{Cli, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write the script for
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    // The generator panics when a write fails, so it never sees a pipe that might close.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "jet", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Success)
}
