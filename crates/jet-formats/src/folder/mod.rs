//! Files as rows: each is one text or one image, and its path is its id.

mod listing;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use jet_core::hash::{sha256_hex, sha256_hex_of_reader};
use jet_core::wire::{Envelope, Rejected};
use jet_core::{Error, ErrorCode, Request, Setting, failure, phrase};
use serde_json::{Map, Value, json};

use self::listing::{Listed, Listing};
pub use self::listing::{files_of, kind_of};
use crate::faults::{phrase_of, unusable};
use crate::options::{Columns, Questions, ReadOptions};
use crate::row::Row;
use crate::{labels, whole};

/// For progress, an image counts as a text of so many bytes, whatever its own size.
const IMAGE_AS_BYTES: u64 = 4000;

pub struct Files {
    root: PathBuf,
    listed: Vec<Listed>,
    /// How many of them have become rows.
    taken: usize,
    pub bytes_consumed: u64,
    pub skipped: u64,
    /// Those of the skipped that may hold what the user is looking for.
    pub unread: u64,
    questions: Questions,
    options: ReadOptions,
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
            listing.add(root.into());
        } else if options.columns != Columns::default() {
            return Err(unusable("it is a folder, whose files have no columns"));
        } else {
            listing = Listing::of(root)?;
        }
        let (name, skipped, reasons) = (root.display(), listing.skipped(), listing.reasons());
        listing.warning().into_iter().for_each(|warning| options.notify.warn(warning));
        if listing.files.is_empty() && skipped > 0 {
            return Err(unusable(format!(
                "it has no text, PNG or JPEG file to judge; skipped: {reasons}"
            )));
        }
        if skipped > 0 {
            options.notify.note(phrase!("Skipped in {name}: {reasons}"));
        }
        let unread = listing.unread.len() as u64;
        let (root, listed, options) = (root.into(), listing.files, options.clone());
        Ok(Self { root, listed, taken: 0, bytes_consumed: 0, skipped, unread, questions, options })
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.listed.iter().map(|file| &file.path)
    }

    pub fn length(&self) -> u64 {
        self.listed.iter().map(work).sum()
    }

    /// How many texts and images are still to come.
    pub fn texts_and_images(&self) -> (usize, usize) {
        let waiting = &self.listed[self.taken..];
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

    fn envelope(&self, Listed { path, is_image, .. }: &Listed) -> Result<Envelope, Error> {
        let id = path.to_str().ok_or_else(|| {
            failure!(InvalidRequest, "its name is not UTF-8, and so can be no id; rename it")
        })?;
        let unreadable = |cause| Error::of_phrase(ErrorCode::InvalidRequest, phrase_of(cause));
        let (state, images) = match is_image {
            true => (Value::Null, vec![json!({"source": {"type": "path", "path": id}})]),
            false => {
                let options = ReadOptions { name: Some(id.into()), ..self.options.clone() };
                let text = File::open(path).and_then(|file| whole::read_text(file, &options));
                (text.map_err(unreadable)??.into(), Vec::new())
            }
        };
        let mut request = Request::new(state).request_id(id);
        request.questions = self.questions.clone();
        let labels = self.labels(path);
        let expected = (!labels.is_empty()).then_some(Value::Object(labels));
        Ok(Envelope { request, expected, images, repeated_key: None })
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
        let file = self.listed.get(self.taken)?;
        self.taken += 1;
        self.bytes_consumed += work(file);
        let name = file.path.to_string_lossy().into_owned();
        let content = self.envelope(file).map_err(|error| Rejected {
            request_id: Some(name.as_str().into()),
            error: error.at(name.as_str()),
        });
        let cell = if self.options.is_verbatim { format!("{name}\n") } else { name.clone() };
        Some(Row { file: Some(name), ..Row::on_line(self.taken as u64, content, vec![cell]) })
    }
}

fn work(file: &Listed) -> u64 {
    if file.is_image { IMAGE_AS_BYTES } else { file.bytes }
}
