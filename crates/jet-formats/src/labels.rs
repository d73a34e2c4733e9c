//! Labels as people type them, and as data frames, spreadsheets and labelling tools save them.

use jet_core::{Phrase, Question, phrase, wire};
use serde_json::{Map, Value};

use crate::names::same_name;
use crate::notices::Topic;

/// With the words that Excel saves in its most used languages.
const YES: [&str; 10] =
    ["true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"];
const NO: [&str; 8] = ["false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"];
/// What pandas, R, Excel and databases write for a gap.
const GAPS: [&str; 12] =
    ["", "nan", "na", "<na>", "n/a", "#n/a", "#nv", "#n/d", "none", "null", "\\n", "[]"];

/// The boolean, key, level index or list of tags that `expected` holds for a cell. `None` is no label, and the
/// error is a value that names none of the question's answers.
pub fn read(question: &Question, cell: &Value) -> Option<Result<Value, Value>> {
    if let Question::Tags { .. } = question {
        return read_tags(question, cell);
    }
    let cell = unwrapped(cell)?;
    let text = text_of(cell);
    let listed =
        || text.strip_prefix('[')?.strip_suffix(']').map(|it| it.trim_matches(['\'', '"']));
    let label = match question {
        Question::Score { levels, .. } if !cell.is_string() => {
            cell.as_f64().and_then(|number| index_among(number, levels.len()))
        }
        _ => named(question, &text).or_else(|| named(question, listed()?)).or_else(|| {
            let object = Value::Object(by_question(cell).filter(|_| cell.is_string())?);
            named(question, &text_of(unwrapped(&object)?))
        }),
    };
    let is_gap = || GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(&text));
    label.map(Ok).or_else(|| (!is_gap()).then(|| Err(cell.clone())))
}

/// A list, or its text: joined by `;`, or else by `,` or `|`, and in brackets as Python, JSON and
/// PostgreSQL write it.
fn read_tags(question: &Question, cell: &Value) -> Option<Result<Value, Value>> {
    let all_named = |names: Vec<String>| -> Result<Value, Value> {
        names.iter().map(|name| named(question, name).ok_or_else(|| name.as_str().into())).collect()
    };
    let text = match cell {
        Value::Null => return None,
        Value::Array(items) => return Some(all_named(items.iter().map(text_of).collect())),
        Value::Object(fields) if fields.len() == 1 => {
            return read_tags(question, fields.values().next()?);
        }
        _ => text_of(cell),
    };
    if let Some(only) = named(question, &text) {
        return Some(Ok(vec![only].into()));
    }
    if ["none", "-", "[]", "{}"].iter().any(|word| word.eq_ignore_ascii_case(&text)) {
        return Some(Ok(Value::Array(Vec::new())));
    }
    if GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(&text)) {
        return None;
    }
    if let Some(object) = by_question(cell).filter(|object| object.len() == 1) {
        return read_tags(question, &object.into());
    }
    let split_at = |joints: &[char]| {
        let names = text.trim_matches(['[', ']', '{', '}']).split(joints);
        let names = names.map(|name| name.trim().trim_matches(['\'', '"']));
        all_named(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    };
    Some(split_at(&[';']).or_else(|_| split_at(&[';', ',', '|', '\n'])))
}

/// The same for a cell of Jet's answers, which a person may have corrected. A review shows a `level`
/// beside a score.
pub fn read_answer(
    question: &Question,
    cell: &Value,
    level: Option<&Value>,
) -> Option<Result<Value, Value>> {
    let levels = match question {
        // To take away a row's last tag is to empty its cell.
        Question::Tags { .. } if is_blank(cell) => return Some(Ok(Value::Array(Vec::new()))),
        Question::Score { levels, .. } => levels,
        _ => return unwrapped(cell).and_then(|_| read(question, cell)),
    };
    // Jet writes a score as the mean of the levels' indexes, and with decimals.
    let text = text_of(unwrapped(cell)?).replace(',', ".");
    let nearest = as_number(&text).and_then(|mean| index_among(mean.round(), levels.len()));
    // While that mean stands, the level beside it is what a person has accepted or corrected.
    let is_mean = as_number(&text).is_some_and(|it| it.fract() != 0.0 || text.ends_with(".0000"));
    let reviewed = level.filter(|_| is_mean).and_then(|it| read(question, &text_of(it).into()));
    reviewed
        .or(nearest.clone().filter(|_| text.contains('.')).map(Ok))
        .or_else(|| Some(read(question, cell)?.or_else(|cell| nearest.ok_or(cell))))
}

/// What to say of a corrected answer that may be meant otherwise than it is read.
pub fn doubt_answer(question: &Question, cell: &Value) -> Option<(Topic, Phrase)> {
    if matches!(question, Question::Tags { .. }) && is_blank(cell) {
        let doubt =
            "an empty answer is read as no tags; in rows that you have not checked, write NA";
        return Some((Topic::BlankTags, doubt.into()));
    }
    let (text, level) = (cell.as_str()?.trim(), read_answer(question, cell, None)?.ok()?.as_u64()?);
    let doubt = phrase!(
        "the answer {text} is read as the level \"{text}\", and not as an index from 0, which \
         Jet's own answers with decimals are"
    );
    (text.parse::<u64>().ok()? != level).then_some((Topic::NumberAsIndex, doubt))
}

/// A cell that holds an object from question id to label, as a value or as its JSON text.
pub fn by_question(cell: &Value) -> Option<Map<String, Value>> {
    match cell {
        Value::String(text) if text.starts_with('{') => {
            wire::parse_state(text.as_bytes()).ok()?.value.as_object().cloned()
        }
        other => other.as_object().cloned(),
    }
}

/// The same for a label. A JSON number is a level's index, though on a scale of numbers it may be
/// meant as the level.
pub fn doubt(question: &Question, cell: &Value) -> Option<(Topic, Phrase)> {
    if matches!(question, Question::Tags { .. }) && cell == "" {
        let doubt = "an empty cell of tags is no label; for a row with no tags, write none";
        return Some((Topic::BlankTags, doubt.into()));
    }
    let Question::Score { levels, .. } = question else { return None };
    let number = unwrapped(cell)?.as_f64()?;
    let level = levels.iter().position(|level| as_number(&text_of(level)) == Some(number))?;
    let read_as = levels.get(number as usize).map(|it| format!("the level {:?}", text_of(it)));
    let read_as = read_as.unwrap_or("no level".into());
    let doubt = phrase!(
        "the label {number} is a JSON number, and so an index from 0, which is {read_as}; if it \
         means the level \"{number}\", write it in quotes"
    );
    (level as f64 != number).then_some((Topic::NumberAsIndex, doubt))
}

/// Labelling tools save a choice as a list of one, which may lie in a field such as `choices`.
fn unwrapped(cell: &Value) -> Option<&Value> {
    match cell {
        Value::Null => None,
        Value::Array(items) if items.len() <= 1 => unwrapped(items.first()?),
        Value::Object(fields) if fields.len() == 1 => unwrapped(fields.values().next()?),
        other => Some(other),
    }
}

fn named(question: &Question, text: &str) -> Option<Value> {
    match question {
        Question::Noul { .. } => {
            let is_one_of = |words: &[&str], number| {
                words.iter().any(|it| it.eq_ignore_ascii_case(text))
                    || as_number(text) == Some(number)
            };
            let is_yes = is_one_of(&YES, 1.0);
            (is_yes || is_one_of(&NO, 0.0)).then_some(is_yes.into())
        }
        Question::Choice { options, .. } | Question::Tags { options, .. } => {
            let by_key = find(options.keys().map(|key| Some(key.as_str())), text);
            let index = by_key.or_else(|| find(options.values().map(Value::as_str), text))?;
            options.get_index(index).map(|(key, _)| key.as_str().into())
        }
        // A level's own text comes first: on a scale of "1" to "5", a cell with 1 means the lowest.
        Question::Score { levels, .. } => {
            let texts: Vec<_> = levels.iter().map(text_of).collect();
            let by_text = find(texts.iter().map(|level| Some(level.as_str())), text);
            let are_numbers = texts.iter().all(|level| as_number(level).is_some());
            let by_index = || index_among(as_number(text).filter(|_| !are_numbers)?, levels.len());
            by_text.map(Value::from).or_else(by_index)
        }
        _ => None,
    }
}

fn index_among(number: f64, length: usize) -> Option<Value> {
    let index = number as usize;
    (index as f64 == number && index < length).then(|| index.into())
}

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// A data frame with gaps writes 5 as `5.0`, or `5,0` where that is the custom.
pub fn as_number(text: &str) -> Option<f64> {
    let is_short = text.len() <= 15;
    is_short.then(|| text.replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite()))?
}

/// The exact match, or else the one name that differs only in letter case, in word joints or in how
/// its number is written.
fn find<'a>(names: impl Iterator<Item = Option<&'a str>> + Clone, text: &str) -> Option<usize> {
    let only = |matches: &dyn Fn(&str) -> bool| {
        let mut found = names.clone().enumerate().filter(|(_, name)| name.is_some_and(matches));
        found.next().filter(|_| found.next().is_none()).map(|(index, _)| index)
    };
    let number = as_number(text);
    only(&|name| name == text)
        .or_else(|| only(&|name| same_name(name, text)))
        .or_else(|| only(&|name| number.is_some() && as_number(name) == number))
}
