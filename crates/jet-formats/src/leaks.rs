//! Finds the columns that would give the labels away to the model.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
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
/// A labelling tool's export has lists of these. Elsewhere, they are text or an object.
const LIST_NAMES: [&str; 4] = ["annotations", "completions", "predictions", "drafts"];

/// A copy may be out of date. It leaves at most this share of the rows that the commonest label gets
/// wrong.
const MOST_UNEXPLAINED: f64 = 0.2;
/// With fewer rows, in all or for each value, any column may go with the labels by luck.
const FEWEST_ROWS: usize = 10;
const FEWEST_ROWS_A_VALUE: usize = 3;
/// A copy has at most so many names for a label, and each takes its own rows.
const MOST_NAMES_A_LABEL: usize = 2;
/// A longer text is what the question is about, and no name for an answer.
pub const MOST_WORDS_IN_A_LABEL: usize = 4;
const FEWEST_WORDS_IN_A_TEXT: usize = 2;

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
    let are_labels = || questions.values().any(holds_labels);
    let is_list_of_objects = |cell: &Value| match cell {
        Value::Array(items) => items.iter().all(Value::is_object),
        other => other.as_str().is_some_and(|it| it.starts_with("[{") || it == "[]"),
    };
    // A product's label is a text like any other.
    (is_among(&LABEL_NAMES) && (!cells.clone().any(is_prose) || are_labels()))
        || (is_among(&DOUBTFUL_NAMES) && are_labels())
        || (is_among(&LIST_NAMES) && cells.clone().any(is_list_of_objects))
}

/// The same for a field inside a column, where such a name is common.
pub fn is_a_named_answer(name: &str, value: &Value, questions: &Questions) -> bool {
    LABEL_NAMES.iter().any(|it| same_name(it, name))
        && questions
            .values()
            .any(|question| labels::read(question, value).is_some_and(|it| it.is_ok()))
}

/// The keys of the rows' states whose values repeat some question's labels, or have a field that does.
/// Where such a field stands beside a text, it is the way to that field.
pub fn label_copies(rows: &[Row], keys: &[String], questions: &Questions) -> Vec<Vec<String>> {
    let envelopes = || rows.iter().flat_map(|row| &row.content);
    let is_copy_at = |path: &Vec<String>| {
        questions.iter().any(|(id, question)| {
            let labelled = envelopes().filter_map(|it| {
                let cell = path.iter().fold(&it.request.state, |value, key| &value[key]);
                Some((cell, it.expected.as_ref()?.get(id)?))
            });
            is_copy(&labelled.collect::<Vec<_>>(), question)
        })
    };
    let cells = |key| envelopes().map(move |it| &it.request.state[key]);
    let (mut copies, mut others) = (Vec::new(), Vec::new());
    for key in keys {
        let all = cells(key).take(FEWEST_ROWS).flat_map(|cell| paths(key, cell)).unique();
        let found: Vec<_> = all.filter(is_copy_at).collect();
        let is_beside_text = found.iter().all(|path| path.len() > 1) && cells(key).any(is_prose);
        if found.is_empty() || is_beside_text {
            others.push(key);
            copies.extend(found);
        } else {
            copies.push(vec![key.clone()]);
        }
    }
    // With no other text, a column of sentences is what the question is about.
    let has_text =
        others.into_iter().any(|key| cells(key).any(|it| words(it) >= FEWEST_WORDS_IN_A_TEXT));
    copies.retain(|path| has_text || !envelopes().any(|it| is_prose(&it.request.state[&path[0]])));
    copies
}

/// To the value of `key` itself, and to each field in it.
fn paths(key: &str, value: &Value) -> Vec<Vec<String>> {
    let inside = value.as_object().into_iter().flatten().flat_map(|(key, field)| paths(key, field));
    inside.chain([Vec::new()]).map(|rest| [vec![key.to_owned()], rest].concat()).collect()
}

fn is_prose(cell: &Value) -> bool {
    words(cell) > MOST_WORDS_IN_A_LABEL
}

/// Ids and numbers do not count.
pub fn words(cell: &Value) -> usize {
    let is_word = |word: &&str| !word.contains(|c: char| c.is_ascii_digit());
    match cell {
        Value::String(text) => text.split_whitespace().filter(is_word).count(),
        Value::Array(items) => items.iter().map(words).sum(),
        Value::Object(fields) => fields.values().map(words).sum(),
        _ => 0,
    }
}

/// From each row's cell and label. The cells may spell the labels, or have other names for them.
fn is_copy(rows: &[(&Value, &Value)], question: &Question) -> bool {
    let spelled = rows.iter().filter_map(|(cell, label)| {
        Some((labels::read(question, cell)?.is_ok_and(|it| text(&it) == text(label)), text(label)))
    });
    let (agreements, its_labels): (Vec<_>, Vec<_>) = spelled.unzip();
    let wrong = agreements.iter().filter(|&&agrees| !agrees).count();
    let filled: Vec<_> = rows.iter().copied().filter(|(cell, _)| !labels::is_blank(cell)).collect();
    (its_labels.len() >= FEWEST_ROWS.min(rows.len()) && explains(wrong, &its_labels))
        || renames(rows)
        || renames(&filled)
}

fn renames(rows: &[(&Value, &Value)]) -> bool {
    let mut by_value = HashMap::<_, Vec<_>>::new();
    rows.iter().for_each(|(cell, label)| by_value.entry(text(cell)).or_default().push(text(label)));
    let all: Vec<_> = rows.iter().map(|(_, label)| text(label)).collect();
    let names_a_label = by_value.len().div_ceil(all.iter().collect::<HashSet<_>>().len().max(1));
    names_a_label <= MOST_NAMES_A_LABEL
        && rows.len() >= FEWEST_ROWS.max(FEWEST_ROWS_A_VALUE * names_a_label * by_value.len())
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
