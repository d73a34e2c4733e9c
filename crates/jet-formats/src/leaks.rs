//! Finds the columns that would give the labels away to the model.

use std::collections::{HashMap, HashSet};

use jet_core::Question;
use serde_json::Value;

use crate::labels;
use crate::names::same_name;
use crate::options::Questions;
use crate::row::Row;

const LABEL_NAMES: [&str; 11] = [
    "label",
    "labels",
    "label_text",
    "label_name",
    "gold",
    "gold_label",
    "golden_label",
    "true_label",
    "ground_truth",
    "groundtruth",
    "y_true",
];
/// These are as often part of what is judged, as the target of a command is.
const DOUBTFUL_NAMES: [&str; 4] = ["target", "class", "truth", "expected"];

/// A copy may be out of date. It leaves at most this share of the rows that the commonest label gets
/// wrong.
const MOST_UNEXPLAINED: f64 = 0.2;
/// With fewer rows, in all or for each value, any column may go with the labels by luck.
const FEWEST_ROWS: usize = 10;
const FEWEST_ROWS_A_VALUE: usize = 3;
/// A longer text is what the question is about, and no name for an answer.
pub const MOST_WORDS_IN_A_LABEL: usize = 4;

/// Whether a column is called what labels usually are. `cells` are some of its values.
pub fn is_named_as_labels<'a>(
    name: &str,
    cells: impl Iterator<Item = &'a Value> + Clone,
    questions: &Questions,
) -> bool {
    let is_among = |names: &[&str]| names.iter().any(|it| same_name(it, name));
    let holds_labels = |question| {
        let mut read = cells.clone().filter_map(|cell| labels::read(question, cell)).peekable();
        read.peek().is_some() && read.all(|label| label.is_ok())
    };
    is_among(&LABEL_NAMES) || (is_among(&DOUBTFUL_NAMES) && questions.values().any(holds_labels))
}

/// The keys of the rows' states whose values repeat some question's labels.
pub fn label_copies(rows: &[Row], keys: &[String], questions: &Questions) -> Vec<String> {
    let is_copy_for = |key: &String, (id, question): (&String, &Question)| {
        let labelled = rows.iter().filter_map(|row| {
            let envelope = row.content.as_ref().ok()?;
            Some((&envelope.request.state[key], envelope.expected.as_ref()?.get(id)?))
        });
        is_copy(&labelled.collect::<Vec<_>>(), question)
    };
    keys.iter().filter(|key| questions.iter().any(|it| is_copy_for(key, it))).cloned().collect()
}

/// From each row's cell and label. The cells may spell the labels, or have other names for them.
fn is_copy(rows: &[(&Value, &Value)], question: &Question) -> bool {
    let spelled = rows.iter().filter_map(|(cell, label)| {
        Some((labels::read(question, cell)?.is_ok_and(|it| text(&it) == text(label)), text(label)))
    });
    let (agreements, its_labels): (Vec<_>, Vec<_>) = spelled.unzip();
    let wrong = agreements.iter().filter(|&&agrees| !agrees).count();
    if its_labels.len() >= FEWEST_ROWS.min(rows.len()) && explains(wrong, &its_labels) {
        return true;
    }
    let mut by_value = HashMap::<_, Vec<_>>::new();
    rows.iter().for_each(|(cell, label)| by_value.entry(text(cell)).or_default().push(text(label)));
    let all: Vec<_> = rows.iter().map(|(_, label)| text(label)).collect();
    // One more value than labels allows for empty cells.
    by_value.len() <= all.iter().collect::<HashSet<_>>().len() + 1
        && rows.len() >= FEWEST_ROWS.max(FEWEST_ROWS_A_VALUE * by_value.len())
        && by_value.keys().all(|it| it.split_whitespace().count() <= MOST_WORDS_IN_A_LABEL)
        && explains(by_value.values().map(|labels| minority(labels)).sum(), &all)
}

fn explains(wrong: usize, labels: &[String]) -> bool {
    let by_guess = minority(labels);
    by_guess > 0 && wrong as f64 <= MOST_UNEXPLAINED * by_guess as f64
}

/// How many are not the commonest.
fn minority(labels: &[String]) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    labels.iter().for_each(|label| *counts.entry(label).or_default() += 1);
    labels.len() - counts.values().max().unwrap_or(&0)
}

/// The order of tags does not count.
fn text(value: &Value) -> String {
    let mut items: Vec<_> = match value {
        Value::Array(items) => items.iter().map(labels::text_of).collect(),
        other => vec![labels::text_of(other)],
    };
    items.sort_unstable();
    items.join(";").to_lowercase()
}
