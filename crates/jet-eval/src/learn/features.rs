//! The hidden states that learning wants of the model, and where it finds them afterwards.

use std::io;
use std::sync::Arc;

use itertools::Itertools;
use jet_core::Request;
use jet_core::hidden::{Feature, Observation, Observing};
use jet_core::wire::Envelope;
use ndarray::Array2;

use crate::case::{Case, Key};

/// What the model has computed so far, which may be too much to hold in memory.
pub trait FeatureStore {
    /// The observation, whose `vectors` may be left out.
    fn get(&self, key: &Key) -> Option<&Observation>;

    /// The hidden state for one of that observation's `features`.
    fn vector(&self, key: &Key, feature: Feature) -> io::Result<Vec<f32>>;

    /// The scores of the question as it is ordinarily asked, before any profile.
    fn zero_shot_scores(&self, key: &Key) -> Option<&[f64]> {
        Some(&self.get(key)?.zero_shot.as_ref()?.scores)
    }
}

impl dyn FeatureStore + '_ {
    /// One row for each key, of which there must be some.
    pub(crate) fn vectors(
        &self,
        keys: impl ExactSizeIterator<Item = Key>,
        feature: Feature,
    ) -> io::Result<Array2<f32>> {
        let rows = keys.len();
        let numbers: Vec<_> =
            keys.map(|key| self.vector(&key, feature)).flatten_ok().try_collect()?;
        Array2::from_shape_vec((rows, numbers.len() / rows), numbers).map_err(io::Error::other)
    }
}

/// What is wanted of the model.
pub struct FeatureRequest {
    pub(super) cases: Vec<Case>,
    /// Those of them that are to have zero-shot answers as well.
    pub(super) zero_shot: Vec<Case>,
    /// None for all.
    pub(super) features: Option<Arc<[Feature]>>,
}

impl FeatureRequest {
    /// The same cases, with every feature if `is_all`.
    #[must_use]
    pub fn with_all_features_if(self, is_all: bool) -> Self {
        Self { features: self.features.filter(|_| !is_all), ..self }
    }

    /// The rows that the store lacks, and what to have the model compute for them. Ask first for
    /// those with `zero_shot` answers, and then for the rest.
    pub fn missing(
        &self,
        zero_shot: bool,
        store: &dyn FeatureStore,
    ) -> (Observing, Vec<PendingRow>) {
        let is_enough = |held: &Observation| {
            let wanted =
                self.features.clone().unwrap_or_else(|| Feature::candidates(held.layers).into());
            (held.zero_shot.is_some() || !zero_shot)
                && wanted.iter().all(|it| held.features.contains(it))
        };
        let mut cases = if zero_shot { &self.zero_shot } else { &self.cases }.clone();
        cases.retain(|case| !store.get(&case.key()).is_some_and(is_enough));
        cases.sort_by_key(|case| case.row.index);
        let rows = cases.chunk_by(|a, b| a.row.index == b.row.index);
        let observing = Observing { needs_zero_shot: zero_shot, features: self.features.clone() };
        (observing, rows.map(|cases| PendingRow(cases.to_vec())).collect())
    }
}

/// The features that any of these heads reads.
pub(super) fn union<'a>(heads: impl Iterator<Item = &'a [Feature]>) -> Option<Arc<[Feature]>> {
    Some(heads.flatten().copied().sorted().dedup().collect())
}

/// The questions of one row that are to go through the model together.
#[derive(Clone)]
pub struct PendingRow(Vec<Case>);

impl PendingRow {
    /// Its line of the input, and its request.
    pub fn request(&self) -> (u64, Envelope) {
        let row = &self.0[0].row;
        let request = self.0.iter().fold(Request::new(row.state.clone()), |request, case| {
            request.question(&case.asked.id, case.asked.question.clone())
        });
        let images = row.images.clone();
        (row.quote.line, Envelope { request, expected: None, images, repeated_key: None })
    }

    /// Where to store the observation of each of that request's questions.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.iter().map(Case::key)
    }
}
