//! The answer text of each candidate.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::readable;
use crate::Question;

/// A candidate as templates see it.
#[derive(Debug, Serialize)]
pub(super) struct Label {
    pub key: String,
    /// Differs from every other candidate's.
    pub text: String,
    /// `text` as a JSON string.
    pub quoted: String,
}

/// The question's candidates, in the order of its keys.
pub(super) fn labels(question: &Question) -> Vec<Label> {
    let keys = question.keys();
    let descriptions: Vec<String> = match question {
        Question::Noul { .. } => vec!["Yes".into(), "No".into()],
        Question::Choice { options, .. } | Question::Tags { options, .. } => {
            options.values().map(description).collect()
        }
        Question::Score { levels, .. } => levels.iter().map(description).collect(),
    };
    let pairs = || keys.iter().zip(&descriptions);
    let mut texts: Vec<String> = pairs()
        .map(|(key, text)| if text.is_empty() { key.replace('_', " ") } else { text.clone() })
        .collect();
    let with_key = pairs()
        .map(|(key, text)| if text.is_empty() { key.clone() } else { format!("{text} ({key})") });
    let shared = repeated(&texts);
    for ((text, replacement), _) in texts.iter_mut().zip(with_key).zip(shared).filter(|(_, s)| *s) {
        *text = replacement;
    }
    // A description may itself read like "text (key)". A leading quoted key settles every case.
    if repeated(&texts).contains(&true) {
        texts = pairs().map(|(key, text)| format!("{key:?} {text}").trim_end().into()).collect();
    }
    keys.into_iter()
        .zip(texts)
        .map(|(key, text)| Label { key, quoted: Value::from(text.as_str()).to_string(), text })
        .collect()
}

fn description(value: &Value) -> String {
    if value.is_null() { String::new() } else { readable::line(value).trim().to_owned() }
}

fn repeated(texts: &[String]) -> Vec<bool> {
    let mut counts = HashMap::<&str, usize>::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    texts.iter().map(|text| counts[text.as_str()] > 1).collect()
}
