//! One question of one row, which is what is measured and learned from.

use std::sync::Arc;

use jet_core::hash::sha256;
use jet_core::profile::Scope;
use jet_core::{Image, Question, QuestionKind, Request};
use serde::Serialize;
use serde_json::{Value, json};

use crate::target::{Label, Target};
use crate::text::{excerpt, text_of};
use crate::{Example, copies};

/// A hash of what the model reads: a row's state and images, and one question.
pub type Key = [u8; 32];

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
    pub quote: Quote,
    pub state: Value,
    /// The request's entries for its images, and a hash of their bytes.
    pub images: Vec<Value>,
    image_hash: Option<Key>,
    /// Of the state and the images.
    pub hash: Key,
}

impl Row {
    /// `images` holds the request's entries for them, and what those name.
    pub fn new(index: usize, example: &Example, images: (Vec<Value>, &[Image])) -> Arc<Self> {
        let Request { state, request_id, .. } = &example.request;
        let hashes: Vec<_> = images.1.iter().map(|it| json!([it.id, sha256(&it.bytes)])).collect();
        let quote = Quote {
            line: example.line,
            row: example.sheet_row,
            request_id: request_id.clone(),
            id: request_id.as_ref().map(text_of).or_else(|| example.id.clone()),
            state: excerpt(&text_of(state), 400),
        };
        let image_hash = (!hashes.is_empty()).then(|| sha256(json!(hashes).to_string()));
        let hash = sha256(json!([state, hashes]).to_string());
        Arc::new(Self { index, quote, state: state.clone(), images: images.0, image_hash, hash })
    }

    pub fn content(&self) -> copies::Content<'_> {
        (&self.state, self.image_hash)
    }
}

/// How reports show a row, so that a person can find it.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Quote {
    pub line: u64,
    /// In a spreadsheet.
    pub row: Option<u64>,
    pub request_id: Option<Value>,
    /// That, or else what the table's own column of ids has.
    pub id: Option<String>,
    /// Only its start.
    pub state: String,
}

/// A question under its id.
#[derive(Debug)]
pub(crate) struct Asked {
    pub id: String,
    pub question: Question,
    pub fingerprint: String,
    pub keys: Vec<String>,
    pub kind: QuestionKind,
    pub target: Target,
}

impl Asked {
    pub fn new(id: &str, question: Question) -> Arc<Self> {
        let (keys, fingerprint) = (question.keys(), Scope::Question.fingerprint(&question));
        let (kind, target) = (question.kind(), Target::of(&question));
        Arc::new(Self { id: id.to_owned(), question, fingerprint, keys, kind, target })
    }

    pub fn names(&self, label: &Label) -> Vec<&str> {
        label.iter().map(|&key| self.keys[key].as_str()).collect()
    }
}
