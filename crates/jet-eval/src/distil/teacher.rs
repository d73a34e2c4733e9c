//! The model that heads learn from, and where its answers are kept.

use std::sync::Arc;

use jet_core::hash::sha256;
use jet_core::hidden::Feature;
use jet_core::{Answer, Error, Response};

use crate::{FeatureStore, Key};

/// The model, and a job's rows by their numbers.
pub trait Teacher {
    /// Has the store hold these features of the rows, and if `with_answers` their responses too, but
    /// for rows that fail. Returns a key for each row, which its copies share.
    fn observe(
        &mut self,
        rows: &[usize],
        features: &Arc<[Feature]>,
        with_answers: bool,
    ) -> Result<Vec<Key>, Error>;

    /// It has a row's observations under [`question_key`].
    fn store(&self) -> &dyn FeatureStore;
}

/// Where a store has one of a row's questions.
pub fn question_key(row: &Key, question: usize) -> Key {
    sha256([&row[..], &(question as u64).to_le_bytes()].concat())
}

/// A row's response, if the store has it.
pub fn response_of<'a>(row: &Key, store: &'a dyn FeatureStore) -> Option<&'a Response> {
    store.get(&question_key(row, 0))?.response.as_ref()
}

pub(super) fn answers_of(row: &Key, store: &dyn FeatureStore) -> Option<Vec<Answer>> {
    Some(response_of(row, store)?.answers.values().cloned().collect())
}
