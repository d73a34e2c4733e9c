//! A request with its labels checked.

use jet_core::{Error, Question, Request};
use serde_json::Value;

use crate::decision::{excerpt, text_of};
use crate::error::invalid;
use crate::label::Label;
use crate::row_name::RowName;

/// One input row.
#[derive(Debug, Clone)]
pub struct Example {
    pub line: u64,
    /// For a table: the row's number in a spreadsheet, and what its column of ids has.
    pub sheet_row: Option<u64>,
    pub id: Option<String>,
    pub request: Request,
    /// One for each question.
    pub(crate) labels: Vec<Option<Label>>,
}

impl Example {
    /// Checks `expected` against the questions. A missing or null label is no label.
    pub fn new(line: u64, request: Request, expected: Option<&Value>) -> Result<Self, Error> {
        let mut labels = vec![None; request.questions.len()];
        let expected = match expected {
            None => return Ok(Self::of(line, request, labels)),
            Some(Value::Object(expected)) => expected,
            Some(_) => return Err(invalid("expected: give an object from question id to label")),
        };
        for (id, label) in expected.iter().filter(|(_, label)| !label.is_null()) {
            let refuse = |problem| invalid(problem).in_field(&["expected", id]);
            let (index, _, question) = request.questions.get_full(id).ok_or_else(|| {
                refuse(format!("no such question; the ids are {}", list(request.questions.keys())))
            })?;
            if is_ambiguous(question, label) {
                return Err(refuse(format!(
                    "found the text {}, but the levels are numbers themselves; give a level's \
                     own text in a table, or its index as a number in JSON",
                    excerpt(&label.to_string(), 60)
                )));
            }
            labels[index] = Some(read(question, label).map_err(|found| {
                let found = excerpt(&found.to_string(), 60);
                refuse(format!("found {found}; the labels are {}", list(&question.keys())))
            })?);
        }
        Ok(Self::of(line, request, labels))
    }

    pub(crate) fn of(line: u64, request: Request, labels: Vec<Option<Label>>) -> Self {
        Self { line, sheet_row: None, id: None, request, labels }
    }

    pub(crate) fn name(&self) -> RowName {
        let request_id = self.request.request_id.clone();
        let id = request_id.as_ref().map(text_of).or_else(|| self.id.clone());
        RowName { line: self.line, row: self.sheet_row, request_id, id }
    }

    /// Whether any question has a label.
    pub fn has_labels(&self) -> bool {
        self.labels.iter().any(Option::is_some)
    }
}

/// On a scale of 1 to 5, the text "1" could name either of two levels.
fn is_ambiguous(question: &Question, label: &Value) -> bool {
    let is_number = |level: &Value| {
        level.is_number() || level.as_str().is_some_and(|text| text.parse::<f64>().is_ok())
    };
    label.is_string()
        && matches!(question, Question::Score { levels, .. } if levels.iter().all(is_number))
}

/// The error is the part that names no answer.
fn read(question: &Question, label: &Value) -> Result<Label, Value> {
    let place = |label: &Value| position(question, label).ok_or_else(|| label.clone());
    let Question::Tags { options, .. } = question else { return place(label).map(Label::Position) };
    let named = match label {
        Value::Array(keys) => keys.clone(),
        Value::String(cell) if !options.contains_key(cell) => {
            cell.split(';').map(str::trim).filter(|key| !key.is_empty()).map(Value::from).collect()
        }
        key => vec![key.clone()],
    };
    let mut applies = vec![false; options.len()];
    for key in &named {
        applies[place(key)?] = true;
    }
    Ok(Label::Tags(applies))
}

fn position(question: &Question, label: &Value) -> Option<usize> {
    let key = match label {
        Value::String(key) => key.clone(),
        Value::Bool(_) => label.to_string(),
        // A data frame with gaps writes level 2 as 2.0.
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        _ => return None,
    };
    question.keys().iter().position(|known| *known == key)
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(String::as_str).collect();
    excerpt(&names.join(", "), 200)
}
