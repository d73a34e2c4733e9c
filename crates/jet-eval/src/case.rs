//! One question of one row, which is what is measured and learned from.

use std::sync::Arc;

use jet_core::hash::sha256;
use jet_core::profile::Scope;
use jet_core::{Image, Question};
use serde::Serialize;
use serde_json::{Value, json};

use crate::target::{Label, Target};
use crate::text::text_of;
use crate::{Example, Key, copies};

#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub row: Arc<Row>,
    pub asked: Arc<Asked>,
    pub label: Option<Label>,
    /// The index of a row that stands for all its copies, which cross-validation keeps together.
    pub group: usize,
}

impl Case {
    /// Caches on disk hold these, so they must never change.
    pub fn key(&self) -> Key {
        sha256([&self.row.hash[..], self.asked.fingerprint.as_bytes()].concat())
    }
}

#[derive(Debug)]
pub(crate) struct Row {
    /// Its place among the rows that were added.
    pub index: usize,
    pub name: RowName,
    pub state: Value,
    /// The request's entries for its images, and a hash of their bytes.
    pub images: Vec<Value>,
    image_hash: Option<Key>,
    /// Of the state and the images.
    pub hash: Key,
}

impl Row {
    pub fn new(
        index: usize,
        example: &Example,
        entries: Vec<Value>,
        images: &[Image],
    ) -> Arc<Self> {
        let (state, request_id) =
            (example.request.state.clone(), example.request.request_id.clone());
        let id = request_id.as_ref().map(text_of).or_else(|| example.id.clone());
        let images: Vec<_> = images.iter().map(|it| json!([it.id, sha256(&it.bytes)])).collect();
        Arc::new(Self {
            index,
            name: RowName { line: example.line, row: example.sheet_row, request_id, id },
            image_hash: (!images.is_empty()).then(|| sha256(json!(images).to_string())),
            hash: sha256(json!([state, images]).to_string()),
            images: entries,
            state,
        })
    }

    pub fn content(&self) -> copies::Content<'_> {
        (&self.state, self.image_hash)
    }
}

/// How reports name a row, so that a person can find it.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct RowName {
    pub line: u64,
    /// In a spreadsheet.
    pub row: Option<u64>,
    pub request_id: Option<Value>,
    /// That, or else what the table's own column of ids has.
    pub id: Option<String>,
}

/// A question under its id.
#[derive(Debug)]
pub(crate) struct Asked {
    pub id: String,
    pub question: Question,
    pub fingerprint: String,
    pub keys: Vec<String>,
    pub target: Target,
}

impl Asked {
    pub fn new(id: &str, question: Question) -> Arc<Self> {
        let (keys, fingerprint) = (question.keys(), Scope::Question.fingerprint(&question));
        Arc::new(Self {
            id: id.to_owned(),
            target: Target::of(&question),
            question,
            fingerprint,
            keys,
        })
    }

    pub fn names(&self, label: &Label) -> Vec<&str> {
        label.iter().map(|&key| self.keys[key].as_str()).collect()
    }
}
