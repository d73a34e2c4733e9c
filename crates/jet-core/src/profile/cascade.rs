//! Heads that stand in for the model on the rows that they are sure of.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Head, Scope};
use crate::{Answer, Error, Question, Wanted, ensure, scoring};

/// The heads answer a request first. Unless they are sure of all its questions, the model then does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cascade {
    /// The least [`margin`](Self::margin) that counts as sure.
    pub least_margin: f64,
    /// Present if only a filter's decision was checked. They must then answer for no other use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wanted: Option<Wanted>,
    /// By the fingerprint of a question.
    pub heads: IndexMap<String, Head>,
}

impl Cascade {
    pub fn head(&self, question: &Question) -> Option<&Head> {
        self.heads.get(&Scope::Question.fingerprint(question))
    }

    /// That of the closest call among a row's answers. Where only a `wanted` answer matters, it is
    /// the call between that one and the rest.
    pub fn margin<'a>(
        answers: impl IntoIterator<Item = &'a Answer>,
        wanted: Option<&Wanted>,
    ) -> f64 {
        let margin =
            |answer| wanted.map_or_else(|| scoring::margin(answer), |it| it.margin(answer));
        answers.into_iter().map(margin).fold(f64::MAX, f64::min)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        ensure!(
            !self.heads.values().any(Head::needs_zero_shot),
            "a head of its cascade needs the model's own answer"
        );
        self.heads.values().try_for_each(Head::check)
    }
}
