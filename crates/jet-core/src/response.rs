//! What Jet answers.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Conditions, QuestionKind, Scoring, Templates};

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
    /// Where windows were cut from one string of a JSON state: that string's JSON pointer.
    #[serde(rename = "x_span_field", default, skip_serializing_if = "Option::is_none")]
    pub span_field: Option<String>,
    /// Whether the whole model answered, or a head that stands in for it.
    #[serde(rename = "x_answered_by", default, skip_serializing_if = "AnsweredBy::is_model")]
    pub answered_by: AnsweredBy,
    /// Whether the state was cut to `max_state_tokens`.
    #[serde(rename = "x_truncated", default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// What produced the scores, when explanations are on.
    #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
    pub explain: Option<Provenance>,
}

impl Response {
    /// One with no answers yet. With `counts_images`, the usage tells text from image tokens.
    #[doc(hidden)]
    pub fn new(model: String, counts_images: bool) -> Self {
        let split = counts_images.then_some(0);
        let usage =
            Usage { text_input_tokens: split, image_input_tokens: split, ..Usage::default() };
        let (request_id, answers, span_field, answered_by, truncated, explain) = Default::default();
        Self { request_id, model, answers, usage, span_field, answered_by, truncated, explain }
    }
}

/// What gave a response's answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum AnsweredBy {
    /// The model, through any profile that calibrating or learning gave.
    #[default]
    Model,
    /// A head that was fitted to the model's own answers, and was sure of these.
    Head,
}

impl AnsweredBy {
    /// Whether it is `Model`.
    pub fn is_model(&self) -> bool {
        *self == Self::Model
    }
}

/// The answer to one question. Probabilities sum to one, but for tags. They are calibrated
/// only with the default model or a profile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Answer {
    /// Yes or no.
    #[non_exhaustive]
    Noul {
        /// The probability of yes.
        noul: f64,
        /// The start and end, in characters, of the window that decided it, if there were windows.
        #[serde(rename = "x_span", default, skip_serializing_if = "Option::is_none")]
        span: Option<[usize; 2]>,
        /// How the probability arose, when explanations are on.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<Explanation>,
    },
    /// One of a set.
    #[non_exhaustive]
    Choice {
        /// The likeliest key; the first of them in a tie.
        choice: String,
        /// Each key's probability.
        probabilities: IndexMap<String, f64>,
        /// From 0 for even probabilities to 1 for a certain choice.
        confidence: f64,
        /// The start and end, in characters, of the window that decided it, if there were windows.
        #[serde(rename = "x_span", default, skip_serializing_if = "Option::is_none")]
        span: Option<[usize; 2]>,
        /// How the probabilities arose, when explanations are on.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<Explanation>,
    },
    /// A level on a scale.
    #[non_exhaustive]
    Score {
        /// The expected level, counted from 0.
        score: f64,
        /// Each level by its index.
        legend: IndexMap<String, Value>,
        /// Each level's probability by its index.
        probabilities: IndexMap<String, f64>,
        /// From 0 for widely spread probabilities to 1 for a certain level.
        confidence: f64,
        /// The start and end, in characters, of the window that decided it, if there were windows.
        #[serde(rename = "x_span", default, skip_serializing_if = "Option::is_none")]
        span: Option<[usize; 2]>,
        /// How the probabilities arose, when explanations are on.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<Explanation>,
    },
    /// Any number of a set.
    #[non_exhaustive]
    Tags {
        /// The keys whose probability is at least 0.5.
        tags: Vec<String>,
        /// Each key's probability, which does not depend on the others.
        probabilities: IndexMap<String, f64>,
        /// The likeliest tag's entry of `spans`.
        #[serde(rename = "x_span", default, skip_serializing_if = "Option::is_none")]
        span: Option<[usize; 2]>,
        /// For each key, the start and end of the window that decided it, if there were windows.
        #[serde(rename = "x_spans", default, skip_serializing_if = "Option::is_none")]
        spans: Option<IndexMap<String, [usize; 2]>>,
        /// When explanations are on, that of each tag that was asked as a yes-or-no question.
        #[serde(rename = "x_explain", default, skip_serializing_if = "Option::is_none")]
        explain: Option<IndexMap<String, Explanation>>,
    },
}

impl Answer {
    /// The type of its question.
    pub fn kind(&self) -> QuestionKind {
        match self {
            Self::Noul { .. } => QuestionKind::Noul,
            Self::Choice { .. } => QuestionKind::Choice,
            Self::Score { .. } => QuestionKind::Score,
            Self::Tags { .. } => QuestionKind::Tags,
        }
    }

    /// Every candidate's probability, in the order of `Question::keys`.
    pub fn weights(&self) -> Vec<f64> {
        match self {
            Self::Noul { noul, .. } => vec![*noul, 1.0 - noul],
            Self::Choice { probabilities, .. }
            | Self::Score { probabilities, .. }
            | Self::Tags { probabilities, .. } => probabilities.values().copied().collect(),
        }
    }

    /// How the probabilities arose, when explanations are on. Tags have one each, in their own field.
    pub fn explanation(&self) -> Option<&Explanation> {
        match self {
            Self::Noul { explain, .. }
            | Self::Choice { explain, .. }
            | Self::Score { explain, .. } => explain.as_ref(),
            Self::Tags { .. } => None,
        }
    }

    /// The start and end, in characters, of the window that decided it, if there were windows.
    pub fn span(&self) -> Option<[usize; 2]> {
        let (Self::Noul { span, .. }
        | Self::Choice { span, .. }
        | Self::Score { span, .. }
        | Self::Tags { span, .. }) = self;
        *span
    }

    /// The same probabilities, with the spans and explanations of another answer to its question.
    #[doc(hidden)]
    #[must_use]
    pub fn with_notes_of(mut self, other: &Self) -> Self {
        other.span().into_iter().for_each(|window| self.set_span(window));
        other.explanation().into_iter().for_each(|it| self.explain(None, it.clone()));
        if let (Self::Tags { spans, explain, .. }, Self::Tags { spans: all, explain: each, .. }) =
            (&mut self, other)
        {
            (*spans, *explain) = (all.clone(), each.clone());
        }
        self
    }

    #[doc(hidden)]
    pub fn forget_explanation(&mut self) {
        match self {
            Self::Noul { explain, .. }
            | Self::Choice { explain, .. }
            | Self::Score { explain, .. } => *explain = None,
            Self::Tags { explain, .. } => *explain = None,
        }
    }

    /// Sets its explanation, or that of the tag at this position.
    pub(crate) fn explain(&mut self, tag: Option<usize>, explanation: Explanation) {
        match self {
            Self::Noul { explain, .. }
            | Self::Choice { explain, .. }
            | Self::Score { explain, .. } => *explain = Some(explanation),
            Self::Tags { probabilities, explain, .. } => {
                if let Some((key, _)) = tag.and_then(|tag| probabilities.get_index(tag)) {
                    explain.get_or_insert_default().insert(key.clone(), explanation);
                }
            }
        }
    }

    /// Says that one window decided all of it.
    pub(crate) fn set_span(&mut self, window: [usize; 2]) {
        if let Self::Tags { probabilities, spans, .. } = self {
            *spans = Some(probabilities.keys().map(|key| (key.clone(), window)).collect());
        }
        let (Self::Noul { span, .. }
        | Self::Choice { span, .. }
        | Self::Score { span, .. }
        | Self::Tags { span, .. }) = self;
        *span = Some(window);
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

impl Usage {
    pub(crate) fn add(&mut self, more: Self) {
        let sum = |ours: Option<u64>, theirs| Some(ours? + Option::unwrap_or(theirs, 0));
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.text_input_tokens = sum(self.text_input_tokens, more.text_input_tokens);
        self.image_input_tokens = sum(self.image_input_tokens, more.image_input_tokens);
    }
}

/// What produced a response's scores: enough to fit a profile from saved output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The SHA-256 of the model: its file's, or one that covers its adapter too.
    pub model_sha256: String,
    /// The scoring rule, which under `Auto` is `Mean`.
    pub scoring: Scoring,
    /// Whether `Auto` chose the rule, so that any long list had another.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto: bool,
    /// Whether the priors of choices' options were removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub debias: bool,
    /// The prompt templates.
    #[doc(hidden)]
    pub templates: Templates,
    /// None in answers that were saved without them.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Conditions>,
}

impl Provenance {
    #[doc(hidden)]
    pub fn new(model_sha256: String, scoring: Scoring, debias: bool, templates: Templates) -> Self {
        let (scoring, auto) = (scoring.rule(false), scoring == Scoring::Auto);
        Self { model_sha256, scoring, auto, debias, templates, conditions: None }
    }

    /// What `new` was given.
    #[doc(hidden)]
    pub fn scoring_setting(&self) -> Scoring {
        if self.auto { Scoring::Auto } else { self.scoring }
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
    /// What debiasing, or the allowance for tags and windows, took from the score.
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
