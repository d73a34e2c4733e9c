//! The `jet` command.
//!
//! Each subcommand is a file in `commands/`. It returns an [`Outcome`] when it ran, and an error
//! when it could not; this file turns both into the exit status.

mod commands;
mod flags;
mod input;
mod judging;
mod logging;
mod measuring;
mod output_file;
mod progress;
#[cfg(feature = "serve")]
mod serve;
mod stream;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Typed decisions from a local chat model: yes or no, one of several options, or a score.
#[derive(Parser)]
#[command(name = "jet", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Log what Jet and llama.cpp are doing
    #[arg(long, short, global = true, help_heading = "Logging")]
    verbose: bool,
}

/// How a command that could start has ended. The values are exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Success = 0,
    SomeFailed = 1,
    Interrupted = 130,
}

impl Outcome {
    fn from_failures(failed_rows: u64) -> Self {
        if failed_rows == 0 { Self::Success } else { Self::SomeFailed }
    }
}

const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    logging::init(cli.verbose);
    match cli.command.run() {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // Not `eprintln!`, which panics when standard error is closed too.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

/// A reader such as `head` that has seen enough is not a failure. Only a bare `io::Error` counts:
/// a download whose connection broke must still be reported.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
