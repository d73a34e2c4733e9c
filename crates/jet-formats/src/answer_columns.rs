//! The answers in a table that Jet wrote, as responses again.

use jet_core::{Phrase, Question, phrase};
use serde_json::{Map, Value, json};

use crate::added_columns::{self, ANSWER, AnswerColumn, CONFIDENCE};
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
    column: AnswerColumn,
    confidence: usize,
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
            let confidences = || added_columns::with_ending(&names, id, CONFIDENCE);
            let confidence = confidences().find(|&it| it > answer).or(confidences().next());
            let confidence = confidence.ok_or_else(|| lacks(id, CONFIDENCE))?;
            let (column, question) = (AnswerColumn::at(&names, id, answer), question.clone());
            found.push(OfQuestion { id: id.clone(), question, column, confidence });
        }
        let last = found.iter().map(|it| it.column.answer).max();
        let error = last.and_then(|column| added_columns::error_after(&names, column));
        Ok(Self { questions: found, error })
    }

    pub fn are_filled(&self, cells: &[String]) -> bool {
        self.questions
            .iter()
            .any(|it| !cells[it.column.answer].is_empty() || !cells[it.confidence].is_empty())
    }

    /// None if some cell holds no answer. `x_from_table` says that the probabilities are rounded, and real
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
        let (question, cell) = (&self.question, |column: usize| Value::from(cells[column].trim()));
        let level = self.column.level.map(cell);
        let winner =
            labels::read_answer(question, &cell(self.column.answer), level.as_ref())?.ok()?;
        let confidence = labels::as_number(cells[self.confidence].trim());
        let confidence = confidence.filter(|it| (0.0..=1.0).contains(it))?.max(LEAST_CONFIDENCE);
        let keys = question.keys();
        let lead = if let Question::Score { .. } = question { 1.0 } else { confidence };
        let probability = |key: &String| match &winner {
            Value::Array(tags) => f64::from(tags.iter().any(|tag| tag == key)),
            _ => {
                let has_won = winner == *key || labels::text_of(&winner) == *key;
                ((1.0 - lead) / keys.len() as f64 + lead * f64::from(has_won)).min(1.0)
            }
        };
        if let Question::Noul { .. } = question {
            return Some(json!({"type": question.kind(), "noul": probability(&keys[0])}));
        }
        let all: Value = keys.iter().map(|key| (key, probability(key))).collect();
        Some(json!({"type": question.kind(), "probabilities": all}))
    }
}
