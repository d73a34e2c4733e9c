//! A request with its labels checked.

use itertools::Itertools;
use jet_core::{Error, Question, Request};
use serde_json::Value;

use crate::target::Label;
use crate::text::{excerpt, invalid};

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
        let no_object = || invalid("expected: give an object from question id to label");
        let expected = expected.map(|it| it.as_object().ok_or_else(no_object)).transpose()?;
        let mut labels = vec![None; request.questions.len()];
        for (id, label) in expected.into_iter().flatten().filter(|(_, label)| !label.is_null()) {
            let refuse = |problem| invalid(problem).in_field(&["expected", id]);
            let (index, _, question) = request.questions.get_full(id).ok_or_else(|| {
                let ids = excerpt(&request.questions.keys().join(", "), 200);
                refuse(format!("no such question; the ids are {ids}"))
            })?;
            labels[index] = Some(read(question, label).map_err(refuse)?);
        }
        Ok(Self { line, sheet_row: None, id: None, request, labels })
    }

    /// Whether any question has a label.
    pub fn has_labels(&self) -> bool {
        self.labels.iter().any(Option::is_some)
    }
}

fn read(question: &Question, label: &Value) -> Result<Label, String> {
    let quoted = |label: &Value| excerpt(&label.to_string(), 60);
    let is_number = |level: &Value| {
        level.is_number() || level.as_str().is_some_and(|text| text.parse::<f64>().is_ok())
    };
    let named = match (question, label) {
        // On a scale of 1 to 5, the text "1" could name either of two levels.
        (Question::Score { levels, .. }, Value::String(_)) if levels.iter().all(is_number) => {
            return Err(format!(
                "found the text {}, but the levels are numbers themselves; give a level's own text \
                 in a table, or its index as a number in JSON",
                quoted(label)
            ));
        }
        (Question::Tags { .. }, Value::Array(keys)) => keys.clone(),
        (Question::Tags { options, .. }, Value::String(cell)) if !options.contains_key(cell) => {
            cell.split(';').map(str::trim).filter(|key| !key.is_empty()).map(Value::from).collect()
        }
        _ => vec![label.clone()],
    };
    let keys = question.keys();
    let unknown =
        |name| format!("found {}; the labels are {}", quoted(name), excerpt(&keys.join(", "), 200));
    let positions = named.iter().map(|name| position(&keys, name).ok_or_else(|| unknown(name)));
    positions.process_results(|positions| positions.sorted().dedup().collect())
}

fn position(keys: &[String], name: &Value) -> Option<usize> {
    let key = match name {
        Value::String(key) => key.clone(),
        Value::Bool(_) => name.to_string(),
        // A data frame with gaps writes level 2 as 2.0.
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        _ => return None,
    };
    keys.iter().position(|known| *known == key)
}
