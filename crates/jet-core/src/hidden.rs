//! Hidden states: what the model has made of a prompt after some of its layers.
//!
//! A learned question is a prompt with no candidates, whose states are pooled into features. `jet learn`
//! gets those as observations in place of answers, and a profile's head turns them into scores.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Response;

/// Learning looks at this layer, whose states still tell the very words.
const FIRST_LAYER: usize = 2;
/// And at the layers that end these tenths of the model.
const TENTHS: RangeInclusive<usize> = 2..=9;

/// How several tokens' states become one vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The mean over the state and its images.
    StateMean,
    /// Each number's largest value there, which keeps what a single word has to say.
    StateMax,
    /// And its smallest.
    StateMin,
    /// The mean over all that follows the state: the question, and the start of the reply.
    Question,
    /// The last token alone, from which the model would predict its answer.
    Last,
}

impl Pooling {
    pub const ALL: [Self; 5] =
        [Self::StateMean, Self::StateMax, Self::StateMin, Self::Question, Self::Last];

    /// Whether the model can stop before the question.
    pub fn is_of_state(self) -> bool {
        !matches!(self, Self::Question | Self::Last)
    }
}

/// One vector that is read from a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature {
    /// How many layers the states have passed.
    pub layer: usize,
    pub pooling: Pooling,
}

impl Feature {
    /// All that learning chooses among, shallowest first. The last layer is never among them, since
    /// llama.cpp runs it only for scored tokens.
    pub fn candidates(layers: usize) -> Vec<Self> {
        let first = FIRST_LAYER.min(layers.saturating_sub(1));
        let tenths = TENTHS.map(|tenth| (layers * tenth + 5) / 10);
        let depths: BTreeSet<_> =
            tenths.chain([first]).filter(|layer| (first.max(1)..layers).contains(layer)).collect();
        let at = |layer| Pooling::ALL.map(|pooling| Self { layer, pooling });
        depths.into_iter().flat_map(at).collect()
    }
}

/// What learning wants to be told of a question.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Observing {
    pub needs_zero_shot: bool,
    /// By default all of [`Feature::candidates`].
    pub features: Option<Arc<[Feature]>>,
}

/// What learning is told of one question of one row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub features: Vec<Feature>,
    /// One for each feature.
    #[serde(skip)]
    pub vectors: Vec<Vec<f32>>,
    /// The model's layers.
    pub layers: usize,
    /// What the poolings of the state have the model read, beyond the start that all rows share.
    pub state_tokens: usize,
    /// The same for the other poolings.
    pub prompt_tokens: usize,
    /// Present where it was asked for.
    #[serde(rename = "direct")]
    pub zero_shot: Option<ZeroShotAnswer>,
    /// The response to the whole row, where that was asked for. Only its first question has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<Response>,
}

/// The scores of an ordinary question, before any profile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ZeroShotAnswer {
    /// In the order of the question's keys.
    pub scores: Vec<f64>,
    pub tokens_per_candidate: f64,
    /// What the model read and thought for it, beyond the start that all rows share.
    pub tokens: usize,
}
