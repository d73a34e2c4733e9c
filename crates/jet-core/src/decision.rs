//! Decision models: files that were trained to answer typed questions, each kind with a prompt and a
//! readout of its own.
//!
//! This is where the kinds differ. `prompt/decision.rs` turns a question into an ordinary `Task` that
//! carries a `Readout`, and `judge/readout.rs` turns what the model gave into one log-probability
//! for each candidate. Everything after that takes them as it takes a chat model's.
//!
//! The conventions are those of llama.cpp's server, for which the files are made.

use std::collections::HashMap;

use strum::{Display, EnumString, VariantNames};

use crate::plan::Token;
use crate::{Error, Phrase, Question, QuestionKind, failure};

/// The most options that a kind with no shorter list of labels was trained on.
pub(crate) const MOST_OPTIONS: usize = 255;
pub(crate) const MOST_LEVELS: usize = 10;
/// A lev model rates a yes-or-no question from 0 to 8, and answers with its first labels.
pub(crate) const RATINGS: usize = 9;

/// The value of a file's `ARCH.decision.type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Predicts an option's letter.
    OpenJev,
    /// Predicts a label, in both orders of a choice's options, and rates yes or no on a scale.
    Lev,
    /// Predicts a label, from a prompt that could list other questions too.
    Nimble,
    /// Points from the prompt's last token to the end of an option.
    Kev,
    /// An encoder, which scores a marker before each option.
    Laya,
}

impl Kind {
    /// The error says what the file is.
    pub fn named(name: &str) -> Result<Self, Phrase> {
        name.parse().map_err(|_| match name {
            "clef" => "a clef decision model, which decides all of a request's questions together \
                       through an interface that llama.cpp's Rust bindings lack"
                .into(),
            _ => {
                let known = Self::VARIANTS.join(", ");
                format!("a decision model of the kind {name:?}, and Jet runs only {known}").into()
            }
        })
    }

    /// The node of llama.cpp's graph that holds its head's outputs, if it predicts no token.
    pub fn head(self) -> Option<&'static str> {
        match self {
            Self::Kev => Some("result_embd_proj"),
            Self::Laya => Some("decision_scores"),
            Self::OpenJev | Self::Lev | Self::Nimble => None,
        }
    }

    /// Whether each token sees those after it, so that no two prompts can share any work.
    pub fn is_bidirectional(self) -> bool {
        self == Self::Laya
    }

    pub(crate) fn takes_images(self) -> bool {
        self == Self::OpenJev
    }

    /// The labels that options get, in order. Those that are not one token are passed over.
    pub(crate) fn labels(self) -> Vec<String> {
        let capitals = || ('A'..='Z').map(String::from);
        match self {
            Self::OpenJev => capitals().chain(('a'..='z').map(String::from)).collect(),
            Self::Lev | Self::Nimble => {
                let pairs = capitals().flat_map(|a| capitals().map(move |b| format!("{a}{b}")));
                capitals().chain(pairs).collect()
            }
            Self::Kev | Self::Laya => Vec::new(),
        }
    }

    /// The positions among the question's keys of the options, as the model is shown them.
    pub(crate) fn order(self, question: &Question) -> Vec<usize> {
        match question {
            Question::Noul { .. } if self != Self::OpenJev => vec![1, 0],
            _ => (0..question.keys().len()).collect(),
        }
    }

    /// The error for what this kind cannot do, which goes on from "which".
    pub fn refusal(self, reason: impl Into<Phrase>) -> Error {
        failure!(Unsupported, "this is a decision model of the kind {self}, which ", reason.into())
    }
}

/// What a decision model's file says of it.
#[derive(Debug, Clone)]
pub struct DecisionModel {
    pub kind: Kind,
    /// The Jinja source of its chat template named `systemone`.
    pub template: String,
    /// The numbers whose keys start with `ARCH.decision.`, by the rest of their keys.
    pub numbers: HashMap<String, f64>,
    /// Its vocabulary's tokens with these roles.
    pub mask: Option<Token>,
    pub separator: Option<Token>,
}

impl DecisionModel {
    /// A file may give one for each type of question, and for each range of counts of options.
    pub(crate) fn temperature(&self, kind: QuestionKind, options: usize) -> f64 {
        let range = match (self.kind, options) {
            (Kind::Lev, ..=8) => "small",
            (Kind::Lev, ..=26) => "mid",
            (Kind::Lev, _) => "large",
            (_, ..=2) => "2",
            (_, ..=5) => "3_5",
            (_, ..=10) => "6_10",
            _ => "11",
        };
        let keys = [format!("temperature.{kind}.{range}"), format!("temperature.{kind}")];
        keys.iter().find_map(|key| self.numbers.get(key)).copied().unwrap_or(1.0)
    }
}
