//! Where fitting gets the hidden states of rows, which may be too many to hold in memory.

use std::io;

use jet_core::hidden::{Feature, Observation};

/// A hash of what the model reads: a row's state and images, and one question.
pub type Key = [u8; 32];

/// What the model has computed so far.
pub trait FeatureStore {
    /// The observation, whose `vectors` may be left out.
    fn get(&self, key: &Key) -> Option<&Observation>;

    /// The hidden state for one of that observation's `features`.
    fn vector(&self, key: &Key, feature: Feature) -> io::Result<Vec<f32>>;

    /// The scores of the question as it is ordinarily asked, before any profile.
    fn zero_shot_scores(&self, key: &Key) -> Option<&[f64]> {
        Some(&self.get(key)?.direct.as_ref()?.scores)
    }
}
