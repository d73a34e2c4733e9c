//! Running `jet` and reading what it printed.

use std::path::Path;
use std::process::Output;
use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;

pub const JET: &str = env!("CARGO_BIN_EXE_jet");

/// Ends a test that hangs. It is no measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// `jet`, with nothing on its standard input until `write_stdin` puts it there.
pub fn jet() -> Command {
    let mut command = Command::new(JET);
    command.timeout(PATIENCE);
    command
}

/// `jet SUBCOMMAND` on a model file, with one thread because tests run side by side.
pub fn jet_with_model(subcommand: &str, model: &Path) -> Command {
    let mut command = jet();
    command.args([subcommand, "--threads", "1", "--model-path"]).arg(model);
    command
}

/// What a finished run printed.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs the command to its end and checks the exit status.
    #[track_caller]
    pub fn expect(command: &mut Command, status: i32) -> Self {
        let run = Self::from(command.output().expect("jet starts"));
        assert_eq!(run.status, Some(status), "{command:?}\n{}\n{}", run.stdout, run.stderr);
        run
    }

    /// Standard output as JSON lines.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).expect("standard output is UTF-8"),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

#[track_caller]
pub fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|e| panic!("{e} in {line:?}"));
    text.lines().map(parse).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
