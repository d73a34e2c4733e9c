//! The `jet` command.
//!
//! Each subcommand is a file in `commands/`. It returns an `Outcome` when it ran, and an error
//! when it could not; this file turns both into the exit status.

mod commands;
mod flags;
mod forecast;
mod judging;
mod learning;
mod left_out;
mod logging;
mod measuring;
mod messages;
mod meter;
mod outcome;
mod profiles;
mod progress;
mod rivals;
mod shell;
mod usage;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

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
        Ok(Err(error)) => {
            // Not `eprintln!`, which panics when standard error is closed too.
            let _ = writeln!(io::stderr(), "error: {}", messages::describe(&error));
            Outcome::Failure
        }
        Err(_) => Outcome::Failure,
    };
    outcome.status().into()
}

/// A reader such as `head` that has seen enough is not a failure. Only a bare `io::Error` counts:
/// a download whose connection broke must still be reported.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
