//! Labels as people type them in a column.

use jet_core::Question;
use serde_json::Value;

use crate::names::same_name;

/// Turns a cell into the boolean, key or level index that `expected` holds. A cell that is none of
/// these stays as it is: only the commands that use labels report it.
pub fn read(question: &Question, cell: &Value) -> Value {
    let text = cell.as_str().map_or_else(|| cell.to_string(), |text| text.trim().to_owned());
    let label = match question {
        Question::Noul { .. } => match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "1" | "1.0" => Some(true.into()),
            "false" | "f" | "no" | "n" | "0" | "0.0" => Some(false.into()),
            _ => None,
        },
        Question::Choice { options, .. } => {
            let by_key = find(options.keys().map(|key| Some(key.as_str())), &text);
            let index = by_key.or_else(|| find(options.values().map(Value::as_str), &text));
            index.and_then(|index| options.get_index(index)).map(|(key, _)| key.as_str().into())
        }
        // A level's own text comes first: on a scale of "1" to "5", a cell with 1 means the lowest.
        Question::Score { levels, .. } if cell.is_string() => {
            let texts: Vec<_> = levels.iter().map(level_text).collect();
            let by_text = find(texts.iter().map(|level| Some(level.as_str())), &text);
            let are_numbers = texts.iter().all(|level| level.parse::<f64>().is_ok());
            by_text.or_else(|| text.parse().ok().filter(|_| !are_numbers)).map(Value::from)
        }
        _ => None,
    };
    label.unwrap_or_else(|| cell.clone())
}

fn level_text(level: &Value) -> String {
    level.as_str().map_or_else(|| level.to_string(), str::to_owned)
}

/// The exact match, or else the one name that differs only in letter case or word joints.
fn find<'a>(names: impl Iterator<Item = Option<&'a str>> + Clone, text: &str) -> Option<usize> {
    let only = |matches: fn(&str, &str) -> bool| {
        let mut found =
            names.clone().enumerate().filter(|(_, n)| n.is_some_and(|n| matches(n, text)));
        found.next().filter(|_| found.next().is_none()).map(|(index, _)| index)
    };
    only(|name, text| name == text).or_else(|| only(same_name))
}
