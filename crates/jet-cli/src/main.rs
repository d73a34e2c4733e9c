//! The `jet` command.
//!
//! Each subcommand is a file in `commands/`. It returns an `Outcome` when it ran, and an error
//! when it could not; this file turns both into the exit status.

mod commands;
mod flags;
mod judging;
mod learning;
mod left_out;
mod logging;
mod measuring;
mod messages;
mod outcome;
mod progress;
mod saved;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;

const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    logging::init(cli.verbose);
    match cli.command.run() {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // Not `eprintln!`, which panics when standard error is closed too.
            let _ = writeln!(io::stderr(), "error: {}", messages::describe(&error));
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

/// A reader such as `head` that has seen enough is not a failure. Only a bare `io::Error` counts:
/// a download whose connection broke must still be reported.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
