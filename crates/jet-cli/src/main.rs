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
mod printer;
mod progress;
mod search;
mod usage;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use jet_workflows::ErrorCode;

use crate::commands::{Cli, Command};
use crate::flags::ServerFlag;
use crate::outcome::Outcome;

fn main() -> ExitCode {
    let matches = Cli::command().try_get_matches();
    let outcome = match matches.and_then(|it| Ok((Cli::from_arg_matches(&it)?, it))) {
        Ok((cli, matches)) => {
            panic::catch_unwind(AssertUnwindSafe(|| run(cli, &matches))).unwrap_or(Outcome::Failure)
        }
        Err(error) => usage::report(&error, &Cli::command()),
    };
    ExitCode::from(outcome as u8)
}

fn run(Cli { command, verbose }: Cli, matches: &ArgMatches) -> Outcome {
    let is_quiet = matches!(command, Command::Ask(_) | Command::Filter(_) | Command::Rank(_));
    logging::init(verbose, is_quiet);
    let success_is_a_yes = command.success_is_a_yes();
    let checked = matches.subcommand().map_or(Ok(()), |(_, flags)| ServerFlag::check(flags));
    checked.and_then(|()| command.run()).map_err(messages::describe).unwrap_or_else(|error| {
        match error.code() {
            // A reader such as `head` that has seen enough is not a failure.
            ErrorCode::OutputClosed if !success_is_a_yes => Outcome::Success,
            ErrorCode::Cancelled => Outcome::Interrupted,
            _ => {
                // Not `eprintln!`, which panics when standard error is closed too.
                let _ = writeln!(io::stderr(), "error: {error}");
                Outcome::Failure
            }
        }
    })
}
