//! `jet completions`.

use std::io::{self, Write};

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write the script for
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut jet: clap::Command) -> anyhow::Result<Outcome> {
    // The generator panics when a write fails, so it never sees a pipe that might close.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut jet, "jet", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Success)
}
