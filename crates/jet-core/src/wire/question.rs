//! Between the JSON form of questions and typed ones.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::errors::{invalid, mismatch};
use crate::{Error, Question};

const TYPES: &str = r#""noul", "choice", "score" or "tags""#;

pub(crate) fn read_all(questions: Value) -> Result<IndexMap<String, Question>, Error> {
    let Value::Object(questions) = questions else {
        return Err(mismatch(&["questions"], "an object from id to question", &questions));
    };
    questions
        .into_iter()
        .map(|(id, question)| read(&id, question).map(|question| (id, question)))
        .collect()
}

pub(crate) fn write_all(questions: &IndexMap<String, Question>) -> Value {
    let write = |question: &Question| {
        let criteria = match question {
            Question::Noul { when_true, when_false, .. } => {
                json!({"true": when_true, "false": when_false})
            }
            Question::Choice { options, .. } | Question::Tags { options, .. } => json!(options),
            Question::Score { levels, .. } => json!(levels),
        };
        json!({"type": question.kind(), "instructions": question.instructions(), "criteria": criteria})
    };
    questions.iter().map(|(id, question)| (id, write(question))).collect()
}

fn read(id: &str, question: Value) -> Result<Question, Error> {
    let wanted = "an object with `type`, `instructions` and `criteria`";
    let [kind, instructions, criteria] =
        only_fields(&["questions", id], question, ["type", "instructions", "criteria"], wanted)?;
    let criteria_path = ["questions", id, "criteria"];
    match (kind.as_str().map(str::to_ascii_lowercase).as_deref(), criteria) {
        (Some("noul"), Value::Null) => Ok(Question::noul(instructions)),
        (Some("noul"), criteria) => {
            let wanted = "an object with `true`, `false` or both";
            let [yes, no] = only_fields(&criteria_path, criteria, ["true", "false"], wanted)?;
            Ok(Question::noul_with_criteria(instructions, yes, no))
        }
        (Some("choice"), Value::Object(options)) => Ok(Question::choice(instructions, options)),
        (Some("tags"), Value::Object(tags)) => Ok(Question::tags(instructions, tags)),
        (Some("choice" | "tags"), other) => {
            let wanted = r#"an object from key to description, such as {"ops": null}"#;
            Err(mismatch(&criteria_path, wanted, &other))
        }
        (Some("score"), Value::Array(levels)) => Ok(Question::score(instructions, levels)),
        (Some("score"), other) => {
            Err(mismatch(&criteria_path, "an array of levels, lowest first", &other))
        }
        _ => Err(mismatch(&["questions", id, "type"], TYPES, &kind)),
    }
}

/// Takes the named fields of an object, null where absent, and refuses any other.
fn only_fields<const N: usize>(
    path: &[&str],
    value: Value,
    names: [&str; N],
    wanted: &str,
) -> Result<[Value; N], Error> {
    let mut fields: Map<String, Value> = match value {
        Value::Object(fields) => fields,
        other => return Err(mismatch(path, wanted, &other)),
    };
    let values = names.map(|name| fields.shift_remove(name).unwrap_or_default());
    match fields.keys().next() {
        None => Ok(values),
        Some(unknown) => Err(invalid(
            &[path, &[unknown]].concat(),
            format!("unknown field; expected one of {}", names.join(", ")),
        )),
    }
}
