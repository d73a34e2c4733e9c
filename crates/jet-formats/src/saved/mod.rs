//! The answers that `jet judge` saved, each matched to the row that it was judged from.

mod file;
mod matching;
mod unrecorded;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use itertools::Itertools;
use jet_core::{Fingerprint, Phrase, Setting, phrase};
use serde_json::Value;

use self::file::Entry;
pub use self::file::leave_out_unseen_images;
use self::matching::Places;
pub use self::matching::Wording;
use crate::faults::{refuse, unusable};
use crate::images::ImageLoader;
use crate::input::Input;
use crate::names::as_text;
use crate::options::Columns;
use crate::resume::{Sidecar, Subject, questions_digest};
use crate::row::Row;

pub struct Saved {
    entries: Vec<Entry>,
    /// For each row, its id and the place of its entry.
    rows: Vec<(Option<Value>, Option<usize>)>,
    /// A table holds only some of the probabilities.
    pub is_table: bool,
    /// The fingerprint of the engine that gave all the probabilities, if a sidecar tells.
    pub engine: Option<Fingerprint>,
}

impl Saved {
    /// `rows` are all that the `input` gave.
    pub fn read(
        path: &Path,
        rows: &[Row],
        input: &Input,
        loader: &ImageLoader,
        wording: Wording,
    ) -> io::Result<Self> {
        let is_table = file::is_table(path);
        let entries =
            if is_table { file::read_table(path, input)? } else { file::read_json(path)? };
        let sidecar = Sidecar::read(path).ok();
        let judged = sidecar.as_ref().map(|it| recorded(it, &entries)).unwrap_or_default();
        let match_to = |judged: &[_]| by_subject(judged, &entries, rows, loader, wording);
        let in_order = || (0..rows.len()).map(|row| (row < entries.len()).then_some(row)).collect();
        let sidecar = sidecar.filter(|it| !judged.is_empty() || vouches_in_short(it, &entries));
        let places = match &sidecar {
            Some(sidecar) if !judged.is_empty() => {
                let places = match_to(&judged)?;
                // Another run on the very same file may have shown the model other columns.
                let is_unmoved = judged.iter().map(|&(_, place)| place).eq(0..entries.len());
                let may_differ =
                    wording == Wording::Any && is_unmoved && places.iter().all(Option::is_none);
                if may_differ && is_same_input(sidecar, input)? { in_order() } else { places }
            }
            _ => {
                if wording == Wording::Same {
                    check_unrecorded(sidecar.as_ref(), input)?;
                }
                match &sidecar {
                    _ if is_table => match_to(&file::subjects_in_table(path, input, loader)?)?,
                    Some(sidecar) if is_same_input(sidecar, input)? => in_order(),
                    // A sidecar from before records knows the input only as a whole.
                    Some(_) if input.digest()?.is_some() => refuse!(
                        &*input.name,
                        " is not the input that it was judged from. To use it for rows that have \
                         moved, repeat its `jet judge` command with ",
                        Setting::Resume,
                        ", which records each row"
                    ),
                    _ => unrecorded::places(path, &entries, rows, input, wording)?,
                }
            }
        };
        let rows = rows.iter().map(Row::request_id).zip(places).collect();
        let engine = sidecar.filter(|_| !is_table).and_then(|it| it.engine);
        Ok(Self { entries, rows, is_table, engine })
    }

    /// The row's response under the row's own id, and its number in the file.
    pub fn of_row(&self, row: usize) -> Option<(usize, Value)> {
        let (id, Some(place)) = &self.rows[row] else { return None };
        let mut response: Value = serde_json::from_str(&self.entries[*place].json).ok()?;
        let fields = response.as_object_mut()?;
        match id {
            Some(id) if fields.get("request_id").map(as_text) == Some(as_text(id)) => None,
            Some(id) => fields.shift_insert(0, "request_id".into(), id.clone()),
            None => fields.shift_remove("request_id"),
        };
        Some((place + 1, response))
    }

    /// Why a row may have no response.
    pub fn lack(&self) -> Phrase {
        let (answers, rows) = (self.entries.len(), self.rows.len());
        let why = if answers < rows {
            unrecorded::too_few(answers, rows)
        } else {
            let or_changed = ", or its answer has been changed since";
            phrase!("it was judged with another text, image or ", Setting::StateColumns, or_changed)
        };
        phrase!("no saved answer is for this row: ", why)
    }
}

/// What the entries were judged from, for those whose probabilities are still as the sidecar has them.
fn recorded(sidecar: &Sidecar, entries: &[Entry]) -> Vec<(Subject, usize)> {
    // A kill leaves one row without its record. With more, the file is not that run's alone.
    if entries.len() > sidecar.rows.records().count() + 1 {
        return Vec::new();
    }
    let by_probabilities: HashMap<_, _> =
        entries.iter().map(|it| it.probabilities).zip(0..).collect();
    let found = sidecar.rows.records().enumerate().filter_map(|(own, record)| {
        let checksum = record.probabilities;
        let is_in_place = entries.get(own).is_some_and(|it| it.probabilities == checksum);
        Some((record.subject, if is_in_place { own } else { *by_probabilities.get(&checksum)? }))
    });
    found.collect()
}

fn by_subject(
    judged: &[(Subject, usize)],
    entries: &[Entry],
    rows: &[Row],
    loader: &ImageLoader,
    wording: Wording,
) -> io::Result<Places> {
    // Rows with one state and the same questions have one answer, so any of theirs will do.
    let mut by_state = HashMap::<_, HashMap<_, _>>::new();
    for &(Subject { state, questions }, place) in judged {
        by_state.entry(state).or_default().entry(questions).or_insert(place);
    }
    let place = |row: &Row| {
        let subject = Subject::of_row(row, loader);
        let Some(asked) = by_state.get(&subject.state) else { return Ok(None) };
        if let Some(&found) = asked.get(&subject.questions) {
            return Ok(Some(found));
        }
        let (id, name) = (row.request_id().as_ref().map(as_text), row.place());
        let with_id = asked.values().filter(|&&place| id.is_some() && entries[place].id == id);
        match asked.values().exactly_one().ok().or(with_id.exactly_one().ok()) {
            _ if wording == Wording::Same => Err(other_questions(&name)),
            Some(&reworded) => Ok(Some(reworded)),
            None => refuse!(
                "several answers are about the state of {name}, so each needs a request_id of its own"
            ),
        }
    };
    rows.iter().map(place).collect()
}

/// Whether a sidecar from before records is that of these entries, as far as it can tell.
fn vouches_in_short(sidecar: &Sidecar, entries: &[Entry]) -> bool {
    let mut checks = sidecar.rows.short_checks().zip(entries);
    sidecar.rows.is_empty() && checks.all(|(is_own, entry)| is_own(entry.json.as_bytes()))
}

/// What can be told of the questions and columns of answers whose rows have no records.
fn check_unrecorded(sidecar: Option<&Sidecar>, input: &Input) -> io::Result<()> {
    let (hidden, now) = (input.hidden_labels(), &input.options.columns);
    let mut saw_the_same = !hidden.by_value;
    if let Some(Sidecar { files, .. }) = sidecar {
        let questions = input.options.questions.as_ref().map(questions_digest);
        if files.questions != questions {
            return Err(other_questions(&input.name));
        }
        let then = Columns { corrected: now.corrected, ..files.columns.clone() };
        let is_same_choice = !now.state.is_empty() && then.state == now.state;
        saw_the_same &= is_same_choice || (then == *now && !hidden.by_name);
    }
    if saw_the_same {
        return Ok(());
    }
    Err(unusable(phrase!(
        "the model may have seen other columns for it, or the labels; give the ",
        Setting::StateColumns,
        " that it was judged with, or judge again"
    )))
}

fn is_same_input(Sidecar { files, .. }: &Sidecar, input: &Input) -> io::Result<bool> {
    let digest = input.digest()?;
    let is_read_alike =
        (files.header, files.sample) == (input.options.header, input.options.sample);
    Ok(digest.is_some() && files.input == digest && is_read_alike)
}

fn other_questions(place: &str) -> io::Error {
    unusable(format!("it answers other questions than {place} is asked; judge again"))
}
