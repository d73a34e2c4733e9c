//! Requests, scratch folders and a live process, for the tests of `judge` and its kin.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{JET, PATIENCE, Run, jet_with_model};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// `jet judge` on a tiny model.
pub fn judge() -> assert_cmd::Command {
    jet_with_model("judge", &tiny_model(Tiny::Llama))
}

/// The same, for a test that talks to the process or signals it.
pub fn judge_process() -> Command {
    let mut command = Command::new(JET);
    command.args(judge().get_args());
    command
}

pub fn noul() -> Value {
    json!({"type": "noul", "instructions": "Is it late?"})
}

pub fn request(id: impl Into<Value>, state: impl Into<Value>) -> Value {
    json!({"request_id": id.into(), "state": state.into(), "questions": {"q": noul()}})
}

pub fn to_lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

/// Requests with different states, whose ids count from zero.
pub fn numbered_requests(count: usize) -> String {
    to_lines((0..count).map(|id| request(id, format!("Parcel {id} left on day {}.", id * 7))))
}

/// A table with the columns `text` and `q`, whose labels a word of the text gives away.
pub fn labelled_table(rows: usize) -> String {
    let row = |row| format!("Parcel {row} is {}\n", ["very late,yes", "on time,no"][row % 2]);
    format!("text,q\n{}", (0..rows).map(row).collect::<String>())
}

/// Checks that a run said nothing but where its model was loaded.
#[track_caller]
pub fn assert_quiet(run: &Run) {
    assert!(run.stderr.lines().all(|line| line.contains("layers offloaded")), "{}", run.stderr);
}

/// Equal but for the rounding that comes of another batch shape.
#[track_caller]
pub fn assert_close(left: &Value, right: &Value) {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 0.005, "{a} is not {b}");
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_close(a, b));
        }
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.values().zip(b.values()).for_each(|(a, b)| assert_close(a, b));
        }
        _ => assert_eq!(left, right),
    }
}

/// A scratch folder that commands run in.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    /// A copy of a folder in the repository.
    pub fn copy_of(source: &str) -> Self {
        let (folder, source) = (Self::with(&[]), repository().join(source));
        let mut waiting = vec![source.clone()];
        while let Some(path) = waiting.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => {
                    let name = path.strip_prefix(&source).unwrap().to_str().unwrap();
                    folder.write(name, fs::read(&path).unwrap());
                }
            }
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Runs `command` here with `flags`, which are split at spaces, and checks its exit status.
    #[track_caller]
    pub fn run(&self, mut command: assert_cmd::Command, flags: &str, status: i32) -> Run {
        Run::expect(command.current_dir(self.0.path()).args(flags.split_whitespace()), status)
    }
}

/// A process whose standard input stays open.
pub struct Session {
    pub child: Child,
    lines: Receiver<String>,
}

impl Session {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn answer(&mut self) -> Value {
        let line = self.lines.recv_timeout(PATIENCE).expect("an answer while the input is open");
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(&format!("{line}\n"));
        self.answer()
    }

    /// Closes the input and returns the exit status.
    pub fn finish(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
