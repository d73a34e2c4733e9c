use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jet_core::Mention;
use jet_core::wire::Mode;
use jet_formats::{Input, InputFormat, Notice, Notify, Questions, ReadOptions, Row, Rows};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub fn request(state: impl Into<Value>) -> Value {
    json!({"state": state.into(), "questions": {"q": {"type": "noul", "instructions": "Is it?"}}})
}

pub fn questions() -> Questions {
    let questions = json!({
        "spam": {"type": "noul", "instructions": "Is it spam?"},
        "team": {"type": "choice", "criteria": {"ops": "Operations", "front_desk": null}},
        "stars": {"type": "score", "criteria": ["1", "2", "3"]},
        "mood": {"type": "score", "criteria": ["sad", "glad"]},
    });
    jet_formats::read_questions(questions.to_string().as_bytes()).unwrap()
}

pub fn as_requests() -> ReadOptions {
    ReadOptions { notify: Notify(Arc::new(record)), ..ReadOptions::requests(Mode::Text) }
}

pub fn as_states(format: InputFormat) -> ReadOptions {
    ReadOptions { notify: Notify(Arc::new(record)), ..ReadOptions::states(format, questions()) }
}

thread_local!(static SAID: RefCell<String> = RefCell::default());

fn record(notice: Notice) {
    SAID.with_borrow_mut(|said| match notice {
        Notice::Note(note) => *said += &format!("{}\n", note.spelled(Mention::as_field)),
        Notice::Warning(warning) => {
            *said += &format!("warning: {}\n", warning.spelled(Mention::as_field))
        }
    });
}

/// The notes and warnings of a reading.
pub fn said(reading: impl FnOnce()) -> String {
    SAID.take();
    reading();
    SAID.take()
}

pub fn read(source: impl Read, options: ReadOptions) -> Vec<Row> {
    Rows::open(source, options).unwrap().collect::<io::Result<_>>().unwrap()
}

/// Each row's state, or `"!"` where it failed.
pub fn states(input: impl AsRef<[u8]>, options: ReadOptions) -> Value {
    read(input.as_ref(), options).iter().map(state).collect()
}

pub fn state(row: &Row) -> Value {
    row.content.as_ref().map_or("!".into(), |envelope| envelope.request.state.clone())
}

/// A row's cells keep the line ends of the form that its file was saved in.
pub fn plain_cells(row: &Row) -> Vec<String> {
    row.cells.iter().map(|cell| cell.replace("\r\n", "\n").replace('\r', "\n")).collect()
}

pub fn message(row: &Row) -> &str {
    row.content.as_ref().unwrap_err().error.message()
}

/// Why the input cannot be read at all.
pub fn refusal(input: impl AsRef<[u8]>, options: ReadOptions) -> String {
    let rows = Rows::open(input.as_ref(), options);
    rows.and_then(Iterator::collect::<io::Result<Vec<_>>>).unwrap_err().to_string()
}

/// The same text as editors, shells and spreadsheets save it.
pub fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.trim_end_matches('\n').into(),
        text.replace('\n', "\r").into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into(),
    ]
}

/// Hands out a few bytes at a time.
pub struct Trickle<'a>(pub &'a [u8], pub usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

/// A stream whose writer has sent something and now waits for answers. It reports as many quiet
/// spells as it is given, and fails a reader that would wait longer.
pub struct OpenStream<'a>(pub &'a [u8], pub usize);

impl Read for OpenStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.0.is_empty() {
            return self.0.read(buffer);
        }
        self.1 = self.1.checked_sub(1).expect("the reader waits for input that will not come");
        Err(ErrorKind::WouldBlock.into())
    }
}

/// A file that `tests/fixtures/formats/make.py` wrote.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/formats").join(name)
}

pub fn fixtures(folder: &str) -> Vec<PathBuf> {
    let files: Vec<_> = fixture(folder).read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert!(files.len() > 5, "{files:?}");
    files
}

/// As a command reads a file of that name.
pub fn by_name(path: &Path) -> ReadOptions {
    as_states(InputFormat::of_path(path).unwrap_or(InputFormat::Lines))
}

pub fn read_file(path: &Path, options: ReadOptions) -> io::Result<Vec<Row>> {
    Input::open(Some(path), options)?.collect()
}

/// The same for bytes that are saved under a name first.
pub fn read_saved(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: ReadOptions,
) -> io::Result<Vec<Row>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read_file(&folder.path().join(name), options)
}

pub fn states_of(rows: io::Result<Vec<Row>>) -> Value {
    rows.unwrap().iter().map(state).collect()
}
