//! The answers in a table that Jet wrote, as responses again.

use jet_core::{Phrase, Question, phrase};
use serde_json::{Map, Value, json};

use crate::added_columns::{self, ANSWER, CONFIDENCE, LEVEL};
use crate::labels;
use crate::names::list;
use crate::options::Questions;

/// Keeps the winner ahead where its confidence was rounded to zero.
const LEAST_CONFIDENCE: f64 = 1e-9;

/// The columns of the newest run.
pub struct AnswerColumns {
    questions: Vec<OfQuestion>,
    error: Option<usize>,
}

struct OfQuestion {
    id: String,
    question: Question,
    answer: usize,
    confidence: usize,
    level: Option<usize>,
}

impl AnswerColumns {
    pub fn find(header: &[String], questions: &Questions) -> Result<Self, Phrase> {
        let names: Vec<_> = header.iter().map(|name| name.trim()).collect();
        let lacks = |id: &str, ending: &str| {
            let wanted = format!("{id}{ending}");
            phrase!(
                "expected the JSON lines or the table that `jet judge` writes, but there is no \
                 {wanted:?} among ",
                list(&names)
            )
        };
        let mut found = Vec::new();
        for (id, question) in questions {
            let answer =
                added_columns::answers(&names, id).pop().ok_or_else(|| lacks(id, ANSWER))?;
            let after = |ending| added_columns::after(&names, id, answer, ending);
            let moved = || added_columns::after(&names, id, 0, CONFIDENCE);
            found.push(OfQuestion {
                id: id.clone(),
                question: question.clone(),
                answer,
                confidence: after(CONFIDENCE)
                    .or_else(moved)
                    .ok_or_else(|| lacks(id, CONFIDENCE))?,
                level: after(LEVEL),
            });
        }
        let last = found.iter().map(|it| it.answer).max();
        Ok(Self {
            questions: found,
            error: last.and_then(|it| added_columns::error_after(&names, it)),
        })
    }

    pub fn are_filled(&self, cells: &[String]) -> bool {
        self.questions
            .iter()
            .any(|it| !cells[it.answer].is_empty() || !cells[it.confidence].is_empty())
    }

    /// None if some cell holds no answer. `x_from_table` says that the weights are rounded, and real
    /// only for a yes or no and for the winner of a choice.
    pub fn response(&self, cells: &[String]) -> Option<Value> {
        if let Some(error) = self.error.map(|it| cells[it].trim()).filter(|it| !it.is_empty()) {
            let message = error.split_once(": ").map_or(error, |(_, message)| message);
            return Some(json!({"error": {"message": message}}));
        }
        let answers = self.questions.iter().map(|it| Some((it.id.clone(), it.answer(cells)?)));
        Some(json!({"answers": answers.collect::<Option<Map<_, _>>>()?, "x_from_table": true}))
    }
}

impl OfQuestion {
    fn answer(&self, cells: &[String]) -> Option<Value> {
        let (question, cell) = (&self.question, Value::from(cells[self.answer].trim()));
        let level =
            self.level.and_then(|it| labels::read_level(question, &cell, &cells[it].trim().into()));
        let winner = match question {
            Question::Tags { .. } if cell == "" => json!([]),
            _ => level.or_else(|| labels::read_answer(question, &cell))?.ok()?,
        };
        let confidence = labels::as_number(cells[self.confidence].trim());
        let confidence = confidence.filter(|it| (0.0..=1.0).contains(it))?.max(LEAST_CONFIDENCE);
        let keys = question.keys();
        let lead = if let Question::Score { .. } = question { 1.0 } else { confidence };
        let weight = |key: &String| match &winner {
            Value::Array(tags) => f64::from(tags.iter().any(|tag| tag == key)),
            _ => {
                let has_won = winner == *key || labels::text_of(&winner) == *key;
                ((1.0 - lead) / keys.len() as f64 + lead * f64::from(has_won)).min(1.0)
            }
        };
        Some(match question {
            Question::Noul { .. } => json!({"type": question.kind(), "noul": weight(&keys[0])}),
            _ => {
                let weights: Map<_, _> =
                    keys.iter().map(|it| (it.clone(), weight(it).into())).collect();
                json!({"type": question.kind(), "probabilities": weights})
            }
        })
    }
}
