//! Fields inside a column, named as `data.text` or `annotations.0.result`.

use std::borrow::Cow;

use serde_json::Value;

use crate::names::{position, same_name};

/// A field that is read as if it were one more column.
#[derive(Clone)]
pub struct NestedField {
    /// As it was asked for.
    pub name: String,
    pub column: usize,
    steps: Vec<String>,
}

impl NestedField {
    /// None if a column has that very name, or none has a name that it starts with.
    pub fn find(names: &[&str], name: &str) -> Option<Self> {
        if position(names, name).is_some() {
            return None;
        }
        name.rmatch_indices('.').find_map(|(dot, _)| {
            let steps = name[dot + 1..].split('.').map(str::to_owned).collect();
            Some(Self { name: name.to_owned(), column: position(names, &name[..dot])?, steps })
        })
    }

    /// `values` are a row's. In a table, the column holds JSON as text.
    pub fn get(&self, values: &[Value]) -> Option<Value> {
        let root = parsed(&values[self.column]);
        self.steps.iter().try_fold(&*root, |value, step| inside(value, step)).cloned()
    }

    /// Takes it out of its column, so that the model cannot see it there. A list goes as a whole, since
    /// its other items most likely hold labels too. Returns whether the column has anything left.
    pub fn remove(&self, values: &mut [Value]) -> bool {
        fn keeps_rest(value: &mut Value, steps: &[String]) -> bool {
            match (value, steps) {
                (Value::Object(fields), [step, rest @ ..]) => {
                    fields.retain(|key, field| !same_name(key, step) || keeps_rest(field, rest));
                    !fields.is_empty()
                }
                _ => false,
            }
        }
        let (column, mut root) = (self.column, parsed(&values[self.column]).into_owned());
        // Beside an image's bytes is its path, which often names its class.
        let steps = self.steps.strip_suffix(&["bytes".to_owned()]).unwrap_or(&self.steps);
        let has_rest = keeps_rest(&mut root, steps);
        values[column] = if has_rest { root } else { Value::Null };
        has_rest
    }
}

/// A cell's JSON, or else the cell.
pub fn parsed(cell: &Value) -> Cow<'_, Value> {
    let json = cell.as_str().filter(|text| text.starts_with(['{', '[']));
    let parsed = json.and_then(|it| jet_core::wire::parse_state(it.as_bytes()).ok());
    parsed.map_or(Cow::Borrowed(cell), |state| Cow::Owned(state.value))
}

fn inside<'a>(value: &'a Value, step: &str) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        Value::Object(fields) => {
            let at = position(&fields.keys().map(String::as_str).collect::<Vec<_>>(), step)?;
            fields.values().nth(at)
        }
        _ => None,
    }
}
