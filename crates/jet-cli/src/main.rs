//! The `jet` command.
//!
//! Each subcommand is a file in `commands/`, which turns its flags into a call of `jet-workflows`. It
//! returns an `Outcome` when it ran, and an error when it could not; this file turns both into the exit
//! status.

mod commands;
mod flags;
mod forecast;
mod interrupt;
mod logging;
mod messages;
mod outcome;
mod progress;
mod search;
mod usage;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use jet_workflows::{Error, ErrorCode};

use crate::commands::{Cli, Command};
use crate::outcome::Outcome;

fn main() -> ExitCode {
    let Cli { command, verbose } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage::report(&error, &Cli::command()),
    };
    logging::init(
        verbose,
        matches!(command, Command::Ask(_) | Command::Filter(_) | Command::Rank(_)),
    );
    let success_is_a_yes = matches!(command, Command::Ask(_));
    let outcome = match panic::catch_unwind(AssertUnwindSafe(|| command.run())) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(error)) if is_closed_pipe(&error) && !success_is_a_yes => Outcome::Success,
        Ok(Err(error)) if code(&error) == Some(ErrorCode::Cancelled) => Outcome::Interrupted,
        Ok(Err(error)) => {
            // Not `eprintln!`, which panics when standard error is closed too.
            let _ = writeln!(io::stderr(), "error: {}", messages::describe(&error));
            Outcome::Failure
        }
        Err(_) => Outcome::Failure,
    };
    outcome.status().into()
}

/// A reader such as `head` that has seen enough is not a failure. A download whose connection broke is
/// neither of these, and is still reported.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        || code(error) == Some(ErrorCode::OutputClosed)
}

fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref().map(Error::code)
}
