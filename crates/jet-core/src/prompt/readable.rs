//! JSON values as text that a model reads easily.

use serde_json::Value;

/// Below this depth values stay JSON, so that indentation cannot multiply a request's size.
const DEEPEST_INDENT: usize = 8;

/// A string as it is, and anything else as indented `key: value` and `- item` lines.
pub(crate) fn block(value: &Value) -> String {
    if !has_entries(value) {
        return line(value);
    }
    let mut text = String::new();
    write_lines(&mut text, value, 0);
    text
}

/// A value on one line, for an answer that the model has to continue with.
pub(super) fn line(value: &Value) -> String {
    let part = |it: &Value| if has_entries(it) { format!("({})", line(it)) } else { line(it) };
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(part).collect::<Vec<_>>().join(", ")
        }
        Value::Object(entries) if !entries.is_empty() => {
            let entries = entries.iter().map(|(key, value)| format!("{key}: {}", part(value)));
            entries.collect::<Vec<_>>().join("; ")
        }
        _ => value.to_string(),
    }
}

fn has_entries(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
        _ => false,
    }
}

fn write_lines(text: &mut String, value: &Value, depth: usize) {
    let entries: Vec<(String, &Value)> = match value {
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| (format!("{}:", inline(key)), value)).collect()
        }
        _ => value.as_array().into_iter().flatten().map(|item| ("-".to_owned(), item)).collect(),
    };
    for (label, value) in entries {
        if !text.is_empty() {
            text.push('\n');
        }
        text.push_str(&"  ".repeat(depth));
        text.push_str(&label);
        match value {
            Value::String(string) => text.push_str(&format!(" {}", inline(string))),
            _ if has_entries(value) && depth < DEEPEST_INDENT => {
                write_lines(text, value, depth + 1)
            }
            _ => text.push_str(&format!(" {value}")),
        }
    }
}

/// Quotes only the strings that would otherwise vanish or pose as further fields.
fn inline(text: &str) -> String {
    if text.trim().is_empty() || text.contains(['\n', '\r']) {
        Value::from(text).to_string()
    } else {
        text.to_owned()
    }
}
