//! A folder's files as rows. Each is one text or one image, whose id is its path, or has rows inside
//! it, whose ids are `path:line`.

mod listing;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jet_core::hash::{sha256_hex, sha256_hex_of_reader};
use jet_core::wire::{Envelope, Rejected};
use jet_core::{Error, Request, Setting, failure, phrase};
use serde_json::{Map, Value, json};

pub use self::listing::files_of;
use self::listing::{Listed, Listing};
use crate::added_columns::INPUT;
use crate::faults::{refuse, row_error, unusable};
use crate::kind::Kind;
use crate::opened::Opened;
use crate::options::{Columns, Questions, ReadOptions};
use crate::record::{Content, Record};
use crate::records::Records;
use crate::row::Row;
use crate::unpacking::Reader;
use crate::{labels, whole};

/// For progress, an image counts as a text of so many bytes, whatever its own size.
const IMAGE_AS_BYTES: u64 = 4000;

pub struct Files {
    pub root: PathBuf,
    listed: Vec<Listed>,
    /// How many of them have been begun, and how much work they are.
    taken: usize,
    work_begun: u64,
    /// The rest of the last one, if its rows are inside it.
    records: Option<Records<Reader>>,
    rows: u64,
    pub skipper: Skipper,
    pub skipped: u64,
    /// Those of the skipped that may hold what the user is looking for.
    pub unread: u64,
    questions: Questions,
    options: ReadOptions,
}

/// What becomes one row: all of a file, or the part of it that starts on a line.
struct Part {
    text: Result<String, Error>,
    line: Option<u64>,
    verbatim: Option<String>,
}

impl Files {
    /// Those below a folder, or one file.
    pub fn open(root: &Path, options: &ReadOptions) -> io::Result<Self> {
        let questions = options.questions.clone().ok_or_else(|| {
            let flag = Setting::Questions.set_to("FILE");
            unusable(phrase!(
                "it is a folder, whose files hold no questions; give them with ",
                flag
            ))
        })?;
        let mut listing = Listing::default();
        if !root.is_dir() {
            listing.add(root.into(), options);
        } else if options.columns != Columns::default() {
            return Err(unusable("it is a folder, whose files have no columns"));
        } else {
            listing = Listing::of(root, options)?;
        }
        let (name, skipped, reasons) = (root.display(), listing.skipped(), listing.reasons());
        listing.warning().into_iter().for_each(|warning| options.notify.warn(warning));
        if listing.files.is_empty() && skipped > 0 {
            return Err(unusable(format!(
                "it has no text, document or image to judge; skipped: {reasons}"
            )));
        }
        if skipped > 0 {
            options.notify.note(phrase!("Skipped in {name}: {reasons}"));
        }
        let unread = listing.unread.len() as u64;
        let (root, listed, options) = (root.into(), listing.files, options.clone());
        let (taken, work_begun, records, rows, skipper) = Default::default();
        Ok(Self {
            root,
            listed,
            taken,
            work_begun,
            records,
            rows,
            skipper,
            skipped,
            unread,
            questions,
            options,
        })
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.listed.iter().map(|file| &file.path)
    }

    /// A path is an id, and must not come back as a text.
    pub fn header(&self) -> Vec<String> {
        ["request_id"]
            .into_iter()
            .chain(self.options.split.as_ref().map(|_| INPUT))
            .map(String::from)
            .collect()
    }

    pub fn bytes_consumed(&self) -> u64 {
        let rest = |records: &Records<_>| {
            work(&self.listed[self.taken - 1]).saturating_sub(records.consumed())
        };
        self.work_begun - self.records.as_ref().map_or(0, rest)
    }

    pub fn length(&self) -> u64 {
        self.listed.iter().map(work).sum()
    }

    /// How many texts and images are still to come.
    pub fn texts_and_images(&self) -> (usize, usize) {
        let waiting = &self.listed[if self.options.sample.is_some() { 0 } else { self.taken }..];
        let images = waiting.iter().filter(|file| file.is_image).count();
        (waiting.len() - images, images)
    }

    /// How many of them no folder's name labels.
    pub fn unlabelled(&self) -> usize {
        self.paths().filter(|path| self.labels(path).is_empty()).count()
    }

    /// An image that was named itself stays, to fail.
    pub fn leave_out_images(&mut self) {
        let images =
            self.listed.extract_if(self.taken.., |file| file.is_image && file.path != self.root);
        let count = images.count() as u64;
        self.skipped += count;
        self.unread += count;
    }

    /// Of every path and its contents.
    pub fn digest(&self) -> String {
        let contents = |path| File::open(path).and_then(sha256_hex_of_reader).ok();
        let each = self.paths().map(|path| json!([path.to_string_lossy(), contents(path)]));
        sha256_hex(Value::from_iter(each).to_string())
    }

    fn next_part(&mut self) -> Option<Part> {
        let whole = |text| Part { text, line: None, verbatim: None };
        loop {
            let is_skipped =
                self.taken > 0 && self.skipper.is_at(&self.listed[self.taken - 1].path);
            let Some(mut records) = self.records.take().filter(|_| !is_skipped) else {
                let file = self.listed.get(self.taken)?.clone();
                self.taken += 1;
                self.work_begun += work(&file);
                match self.begin(&file).map_err(row_error).transpose() {
                    Some(text) => return Some(whole(text)),
                    None => continue,
                }
            };
            match records.next() {
                Ok(Some(Record {
                    line, content: Content::Text(text), fault, verbatim, ..
                })) => {
                    self.records = Some(records);
                    return Some(Part {
                        text: fault.map_or(Ok(text), Err),
                        line: Some(line),
                        verbatim,
                    });
                }
                Ok(_) => {}
                Err(cause) => return Some(whole(Err(row_error(cause)))),
            }
        }
    }

    /// The text of a file that is one row. The rows of any other are made ready.
    fn begin(&mut self, Listed { path, is_image, .. }: &Listed) -> io::Result<Option<String>> {
        let Some(name) = path.to_str() else {
            refuse!("its name is not UTF-8, and so can be no id; rename it");
        };
        if *is_image {
            return Ok(Some(String::new()));
        }
        let mut options =
            ReadOptions { name: Some(name.into()), may_be_table: false, ..self.options.clone() };
        let file = Opened::new(Some(path), &options)?;
        if options.split.is_none() && file.kind != Kind::Mailbox {
            return whole::state_of(file, &options).map(Some);
        }
        self.records = Some(Records::of_file(file, &mut options)?.0);
        Ok(None)
    }

    fn envelope(&self, file: &Listed, id: &str, text: &str) -> Envelope {
        let (state, images) = match (file.is_image, &self.records) {
            (true, _) => (Value::Null, vec![json!({"source": {"type": "path", "path": id}})]),
            (false, Some(_)) => (text.trim().into(), Vec::new()),
            (false, None) => (text.into(), Vec::new()),
        };
        let mut request = Request::new(state).request_id(id);
        request.questions = self.questions.clone();
        let labels = self.labels(&file.path);
        let expected = (!labels.is_empty()).then_some(Value::Object(labels));
        Envelope { request, expected, images, repeated_key: None }
    }

    /// A folder on the way to the file labels it if it is named `QUESTION=ANSWER`, or as an answer
    /// that only one question has. The innermost counts.
    fn labels(&self, path: &Path) -> Map<String, Value> {
        let inside = path.strip_prefix(&self.root).ok().and_then(Path::parent);
        let label = |name: &str| {
            let named = name.split_once('=').and_then(|(id, answer)| {
                let label = labels::read(self.questions.get(id)?, &answer.into())?;
                Some((id.to_owned(), label.unwrap_or_else(|cell| cell)))
            });
            let mut fitting = self.questions.iter().filter_map(|(id, question)| {
                Some((id.clone(), labels::read(question, &name.into())?.ok()?))
            });
            named.or_else(|| fitting.next().filter(|_| fitting.next().is_none()))
        };
        inside.into_iter().flatten().filter_map(|name| label(name.to_str()?)).collect()
    }
}

impl Iterator for Files {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let Part { text, line: line_in_file, verbatim } = self.next_part()?;
        self.rows += 1;
        let file = &self.listed[self.taken - 1];
        let name = file.path.to_string_lossy().into_owned();
        let id = line_in_file.map_or_else(|| name.clone(), |line| format!("{name}:{line}"));
        let is_blank = line_in_file.is_some() && text.as_ref().is_ok_and(|it| it.trim().is_empty());
        let content = match &text {
            Ok(_) if is_blank => Err(failure!(InvalidRequest, "the line is blank")),
            Ok(text) => Ok(self.envelope(file, &id, text)),
            Err(error) => Err(error.clone()),
        };
        let content = content.map_err(|error| Rejected {
            request_id: Some(id.as_str().into()),
            error: error.at(id.as_str()),
        });
        let cells = match (self.options.is_verbatim, text.unwrap_or_default()) {
            (true, text) => vec![verbatim.unwrap_or(text)],
            (false, text) if self.options.split.is_some() => vec![id, text],
            (false, _) => vec![id],
        };
        Some(Row {
            file: Some(name),
            line_in_file,
            is_blank,
            ..Row::on_line(self.rows, content, cells)
        })
    }
}

/// Lets another thread end the rows of a file that it has seen enough of.
#[derive(Clone, Default)]
pub struct Skipper(Arc<Mutex<PathBuf>>);

impl Skipper {
    pub fn skip_rest_of(&self, file: &str) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = file.into();
    }

    fn is_at(&self, file: &Path) -> bool {
        self.0.lock().is_ok_and(|skipped| *skipped == file)
    }
}

fn work(file: &Listed) -> u64 {
    if file.is_image { IMAGE_AS_BYTES } else { file.bytes }
}
