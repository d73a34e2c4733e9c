//! The rules that hold for every request, whether it came as JSON or was built in Rust.

use serde_json::Value;

use super::chat_images;
use super::errors::{invalid, mismatch};
use super::limits::{MAX_CANDIDATES, MAX_QUESTIONS, TextBudget, check_count};
use crate::{Error, Question, QuestionKind, Request};

const TEXT: &str = "a string, object or array";

/// Whether a value can come back as it was written. A number past 64 bits has been rounded.
pub fn is_id(value: &Value) -> bool {
    let is_small = || value.as_f64().is_some_and(|number| number.abs() < i64::MAX as f64);
    value.is_string() || value.is_i64() || value.is_u64() || is_small()
}

/// Checks a request against the contract and its limits.
pub fn validate(request: &Request) -> Result<(), Error> {
    if let Some(id) = request.request_id.as_ref().filter(|id| !is_id(id)) {
        return Err(mismatch(&["request_id"], "a string or a number of at most 64 bits", id));
    }
    count(&["questions"], request.questions.len(), MAX_QUESTIONS, "question")?;
    let mut budget = TextBudget::default();
    budget.spend_value(&request.state, 1).map_err(|error| error.in_field(&["state"]))?;
    chat_images::refuse(&request.state)?;
    for (id, question) in &request.questions {
        if id.is_empty() {
            return Err(invalid(&["questions", id], "a question's id must not be empty"));
        }
        check_question(id, question, &mut budget)?;
    }
    // Each has a prompt of its own.
    let tags = request.questions.values().filter(|it| it.kind() == QuestionKind::Tags);
    let tags = tags.filter_map(Question::options).map(|tags| tags.len()).sum();
    check_count(&["questions"], tags, MAX_CANDIDATES, "tag")
}

fn check_question(id: &str, question: &Question, budget: &mut TextBudget) -> Result<(), Error> {
    let instructions_path = ["questions", id, "instructions"];
    let criteria_path = ["questions", id, "criteria"];
    optional_text(&instructions_path, question.instructions())?;
    budget.spend_value(question.instructions(), 3).map_err(|it| it.in_field(&instructions_path))?;
    let mut criterion =
        |key: &str, value: &Value, check: fn(&[&str], &Value) -> Result<(), Error>| {
            let path = ["questions", id, "criteria", key];
            let spent = budget.spend_text(key).and_then(|()| budget.spend_value(value, 4));
            spent.map_err(|error| error.in_field(&path)).and_then(|()| check(&path, value))
        };
    match question {
        Question::Noul { instructions, when_true, when_false } => {
            criterion("true", when_true, optional_text)?;
            criterion("false", when_false, optional_text)?;
            if [instructions, when_true, when_false].into_iter().all(is_blank) {
                let problem = "missing; a noul needs instructions, or criteria for true or false";
                return Err(invalid(&instructions_path, problem));
            }
        }
        Question::Choice { options, .. } | Question::Tags { options, .. } => {
            count(&criteria_path, options.len(), MAX_CANDIDATES, "option")?;
            for (key, description) in options {
                criterion(key, description, optional_text)?;
            }
        }
        Question::Score { levels, .. } => {
            count(&criteria_path, levels.len(), MAX_CANDIDATES, "level")?;
            for (index, level) in levels.iter().enumerate() {
                criterion(&index.to_string(), level, level_description)?;
            }
        }
    }
    Ok(())
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn level_description(path: &[&str], level: &Value) -> Result<(), Error> {
    if level.is_null() { Err(mismatch(path, "a description of the level", level)) } else { Ok(()) }
}

fn optional_text(path: &[&str], value: &Value) -> Result<(), Error> {
    if value.is_boolean() || value.is_number() { Err(mismatch(path, TEXT, value)) } else { Ok(()) }
}

fn count(path: &[&str], found: usize, most: usize, noun: &str) -> Result<(), Error> {
    if found == 0 {
        Err(invalid(path, format!("expected at least 1 {noun}, found 0")))
    } else {
        check_count(path, found, most, noun)
    }
}
