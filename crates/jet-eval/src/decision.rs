//! One question of one row, with its answer and label.

use std::sync::Arc;

use jet_core::{Question, QuestionKind};
use serde_json::Value;

use crate::label::Label;
use crate::row_name::RowName;

const STATE_EXCERPT: usize = 400;

/// An answer with tags is one of these for each tag, as a yes or no.
#[derive(Debug, Clone)]
pub(crate) struct Decision {
    pub name: RowName,
    /// Its row's place in the run, or that of a row which it is a copy of.
    pub group: usize,
    /// The start of the state: enough to recognise the row.
    pub state: String,
    pub id: String,
    pub question: Arc<Question>,
    /// The position of its tag among the question's.
    pub tag: Option<usize>,
    pub keys: Vec<String>,
    /// A position in `keys`.
    pub label: Option<usize>,
    pub weights: Vec<f64>,
    /// Present when the answer was explained.
    pub raw: Option<RawScores>,
    /// The weights in another run.
    pub rival: Option<Vec<f64>>,
    /// Whether its own weights, or the other run's, are only what a table tells of them.
    pub is_from_table: bool,
    pub is_rival_from_table: bool,
}

/// The row that a decision is about.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub name: &'a RowName,
    pub group: usize,
    pub state: &'a Value,
}

/// The scores before any profile.
#[derive(Debug, Clone)]
pub(crate) struct RawScores {
    pub scores: Vec<f64>,
    pub tokens_per_candidate: f64,
}

impl Decision {
    /// Those of one answer. The label, the weights and the scores are in the order of the question's
    /// keys. There may be no weights.
    pub fn of_answer(
        Origin { name, group, state }: Origin,
        (id, question): (&str, Arc<Question>),
        label: Option<&Label>,
        weights: Vec<f64>,
        raw: Option<RawScores>,
    ) -> Vec<Self> {
        let keys = question.keys();
        let whole = Self {
            name: name.clone(),
            group,
            state: excerpt(&text_of(state), STATE_EXCERPT),
            id: id.to_owned(),
            question,
            tag: None,
            keys: Question::noul("").keys(),
            label: None,
            weights: Vec::new(),
            raw: None,
            rival: None,
            is_from_table: false,
            is_rival_from_table: false,
        };
        if !matches!(*whole.question, Question::Tags { .. }) {
            let label = label.and_then(|label| (0..keys.len()).find(|&it| label.has(it)));
            return vec![Self { keys, label, weights, raw, ..whole }];
        }
        let of_tag = |tag: usize| Self {
            tag: Some(tag),
            label: label.map(|label| usize::from(!label.has(tag))),
            weights: weights.get(tag).into_iter().flat_map(|&yes| [yes, 1.0 - yes]).collect(),
            raw: raw.as_ref().map(|raw| RawScores { scores: vec![raw.scores[tag], 0.0], ..*raw }),
            ..whole.clone()
        };
        (0..keys.len()).map(of_tag).collect()
    }

    /// A table's confidence gives back the winner's weight for these types alone.
    pub fn has_top_weight(&self) -> bool {
        !self.is_from_table
            || matches!(self.question.kind(), QuestionKind::Noul | QuestionKind::Choice)
    }

    /// False for any tag but its answer's first.
    pub fn begins_answer(&self) -> bool {
        self.tag.is_none_or(|tag| tag == 0)
    }

    /// The part of its weights or scores that belongs to the question's keys: a tag's yes, or all.
    pub fn of_keys<'a>(&self, values: &'a [f64]) -> &'a [f64] {
        if self.tag.is_some() { &values[..1] } else { values }
    }

    pub fn tag_key(&self) -> Option<&str> {
        Some(self.question.options()?.get_index(self.tag?)?.0)
    }

    /// A key with its description, for a reader.
    pub fn describe(&self, position: usize) -> String {
        if let Some(tag) = self.tag_key() {
            return excerpt(&verdict_on(tag, position == 0), 80);
        }
        let key = &self.keys[position];
        let description = match &*self.question {
            Question::Choice { options, .. } => &options[position],
            Question::Score { levels, .. } => &levels[position],
            _ => &Value::Null,
        };
        match description {
            Value::Null => excerpt(key, 80),
            _ => excerpt(&format!("{key}: {}", text_of(description)), 80),
        }
    }
}

pub(crate) fn verdict_on(tag: &str, applies: bool) -> String {
    if applies { tag.to_owned() } else { format!("not {tag}") }
}

pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Users' text as one short line. Control characters go, because a terminal would obey them.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut excerpt: String = characters.by_ref().take(limit).collect();
    excerpt.extend(characters.next().map(|_| '…'));
    excerpt
}
