//! The rules that hold for every request, whether it came as JSON or was built in Rust.

use serde_json::Value;

use super::{
    MAX_CANDIDATES, MAX_NESTING, MAX_QUESTIONS, MAX_TEXT_BYTES, field_path, invalid, mismatch,
    question_path, too_deep, too_much_text,
};
use crate::{Error, ErrorCode, Question, Request};

/// What an array item or object entry counts as, beside its strings: a digit and a comma.
pub(super) const BYTES_PER_ENTRY: usize = 2;

const TEXT: &str = "a string, object or array";

/// Checks a request against the contract and its limits.
pub fn validate(request: &Request) -> Result<(), Error> {
    if let Some(id) = request.request_id.as_ref().filter(|id| !super::is_id(id)) {
        return Err(mismatch("request_id", "a string or a number of at most 64 bits", id));
    }
    count("questions", request.questions.len(), 1, MAX_QUESTIONS, "question")?;
    let mut budget = TextBudget(MAX_TEXT_BYTES);
    budget.spend("state", &request.state, 1)?;
    for (id, question) in &request.questions {
        let path = question_path(id);
        if id.is_empty() {
            return Err(invalid(&path, "a question's id must not be empty"));
        }
        check_question(&path, question, &mut budget)?;
    }
    Ok(())
}

fn check_question(path: &str, question: &Question, budget: &mut TextBudget) -> Result<(), Error> {
    let instructions_path = field_path(path, "instructions");
    let criteria_path = field_path(path, "criteria");
    optional_text(&instructions_path, question.instructions())?;
    budget.spend(&instructions_path, question.instructions(), 3)?;
    let mut criterion = |key: &str, value: &Value| {
        let path = field_path(&criteria_path, key);
        budget.spend_bytes(&path, key.len())?;
        budget.spend(&path, value, 4).map(|()| path)
    };
    match question {
        Question::Noul { instructions, when_true, when_false } => {
            optional_text(&criterion("true", when_true)?, when_true)?;
            optional_text(&criterion("false", when_false)?, when_false)?;
            if [instructions, when_true, when_false].into_iter().all(is_blank) {
                let problem = "missing; a noul needs instructions, or criteria for true or false";
                return Err(invalid(&instructions_path, problem));
            }
        }
        Question::Choice { options, .. } => {
            count(&criteria_path, options.len(), 1, MAX_CANDIDATES, "option")?;
            for (key, description) in options {
                optional_text(&criterion(key, description)?, description)?;
            }
        }
        Question::Score { levels, .. } => {
            count(&criteria_path, levels.len(), 2, MAX_CANDIDATES, "level")?;
            for (index, level) in levels.iter().enumerate() {
                let path = criterion(&index.to_string(), level)?;
                if level.is_null() {
                    return Err(mismatch(&path, "a description of the level", level));
                }
            }
        }
    }
    Ok(())
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn optional_text(path: &str, value: &Value) -> Result<(), Error> {
    if value.is_boolean() || value.is_number() { Err(mismatch(path, TEXT, value)) } else { Ok(()) }
}

fn count(path: &str, found: usize, least: usize, most: usize, noun: &str) -> Result<(), Error> {
    if found < least {
        let plural = if least == 1 { "" } else { "s" };
        Err(invalid(path, format_args!("expected at least {least} {noun}{plural}, found {found}")))
    } else if found > most {
        let message = format!("{path}: {found} {noun}s, but the limit is {most}");
        Err(Error::new(ErrorCode::LimitExceeded, message))
    } else {
        Ok(())
    }
}

/// The bytes of text that the request may still hold.
struct TextBudget(usize);

impl TextBudget {
    fn spend_bytes(&mut self, path: &str, bytes: usize) -> Result<(), Error> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| too_much_text(path))?;
        Ok(())
    }

    fn spend(&mut self, path: &str, value: &Value, depth: usize) -> Result<(), Error> {
        match value {
            Value::String(text) => self.spend_bytes(path, text.len()),
            Value::Array(_) | Value::Object(_) if depth >= MAX_NESTING => Err(too_deep(path)),
            Value::Array(items) => items.iter().try_for_each(|item| {
                self.spend_bytes(path, BYTES_PER_ENTRY)?;
                self.spend(path, item, depth + 1)
            }),
            Value::Object(entries) => entries.iter().try_for_each(|(key, item)| {
                self.spend_bytes(path, key.len() + BYTES_PER_ENTRY)?;
                self.spend(path, item, depth + 1)
            }),
            _ => Ok(()),
        }
    }
}
