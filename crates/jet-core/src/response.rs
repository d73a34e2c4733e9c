//! What Jet answers.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hidden::Observation;
use crate::{Scoring, Templates};

/// The answers to one request. It serialises to the line that `jet judge` prints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Response {
    /// The request's own id, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<Value>,
    /// The id of the model that answered.
    pub model: String,
    /// The answers by question id, in the request's order.
    pub answers: IndexMap<String, Answer>,
    /// Token counts.
    pub usage: Usage,
    /// What produced the scores, when explanations are on.
    #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
    pub explain: Option<Provenance>,
    /// One for each question of a request that was submitted for learning.
    #[doc(hidden)]
    #[serde(skip)]
    pub observations: Vec<Observation>,
}

/// The answer to one question. Weights sum to one; they are not calibrated probabilities.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Answer {
    /// Yes or no.
    #[non_exhaustive]
    Noul {
        /// The weight of yes.
        noul: f64,
        /// How the weight arose, when explanations are on.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<Explanation>,
    },
    /// One of a set.
    #[non_exhaustive]
    Choice {
        /// The key with the most weight; the first of them in a tie.
        choice: String,
        /// Each key's weight.
        probabilities: IndexMap<String, f64>,
        /// From 0 for even weights to 1 for a certain choice.
        confidence: f64,
        /// How the weights arose, when explanations are on.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<Explanation>,
    },
    /// A level on a scale.
    #[non_exhaustive]
    Score {
        /// The weighted mean of the zero-based level indexes.
        score: f64,
        /// Each level by its index.
        legend: IndexMap<String, Value>,
        /// Each level's weight by its index.
        probabilities: IndexMap<String, f64>,
        /// From 0 for widely spread weights to 1 for a certain level.
        confidence: f64,
        /// How the weights arose, when explanations are on.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<Explanation>,
    },
}

impl Answer {
    /// Every candidate's weight, in the order of `Question::keys`.
    pub fn weights(&self) -> Vec<f64> {
        match self {
            Self::Noul { noul, .. } => vec![*noul, 1.0 - noul],
            Self::Choice { probabilities, .. } | Self::Score { probabilities, .. } => {
                probabilities.values().copied().collect()
            }
        }
    }

    /// How the weights arose, when explanations are on.
    pub fn explanation(&self) -> Option<&Explanation> {
        let (Self::Noul { explain, .. }
        | Self::Choice { explain, .. }
        | Self::Score { explain, .. }) = self;
        explain.as_ref()
    }
}

/// Token counts of one request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The sum of every question's whole prompt, cached or not.
    pub input_tokens: u64,
    /// Generated thinking tokens.
    pub output_tokens: u64,
    /// The text part of `input_tokens`, on an engine that takes images.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_input_tokens: Option<u64>,
    /// The image part of `input_tokens`, on an engine that takes images.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_input_tokens: Option<u64>,
}

/// What produced a response's scores: enough to fit a profile from saved output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The SHA-256 of the model file.
    pub model_sha256: String,
    /// The scoring rule.
    pub scoring: Scoring,
    /// Whether the priors of choices' options were removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub debias: bool,
    /// The prompt templates.
    #[doc(hidden)]
    pub templates: Templates,
}

impl Provenance {
    #[doc(hidden)]
    pub fn new(model_sha256: String, scoring: Scoring, debias: bool, templates: Templates) -> Self {
        Self { model_sha256, scoring, debias, templates }
    }
}

/// The prompt and the scored candidates behind one answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// All that the model read before a candidate, any thinking included.
    pub prompt: String,
    /// The prompt's token ids. Image embeddings have none and are left out.
    pub prompt_tokens: Vec<i32>,
    /// The candidates, in the order of `Question::keys`.
    pub candidates: Vec<ScoredCandidate>,
    /// What the model thought first, where thinking ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking: Option<Thought>,
}

/// One teacher-forced answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScoredCandidate {
    /// `true` or `false`, the option's key, or the level's index.
    pub key: String,
    /// The text that was scored.
    pub text: String,
    /// Its token ids.
    pub tokens: Vec<i32>,
    /// Each token's log-probability; renormalised at forks under constrained scoring.
    pub logprobs: Vec<f64>,
    /// The scoring rule's result, before any prior is removed and any calibration profile.
    pub score: f64,
    /// What debiasing took from the score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prior: Option<f64>,
}

/// The reasoning that was generated before scoring.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Thought {
    /// The body of the reasoning block.
    pub text: String,
    /// The body's token ids.
    pub tokens: Vec<i32>,
    /// Why the block ended.
    pub end: ThoughtEnd,
}

/// Why a reasoning block ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ThoughtEnd {
    /// The model wrote the end marker.
    Marker,
    /// The model ended its turn, and Jet closed the block.
    EndOfTurn,
    /// The budget ran out, and Jet closed the block.
    Budget,
}
