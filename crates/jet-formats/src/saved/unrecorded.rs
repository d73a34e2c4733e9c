//! Matches responses that come with no sidecar, as those of a pipe or of another server do.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::path::Path;

use itertools::Itertools;
use jet_core::wire::Envelope;
use jet_core::{Phrase, Setting, Templates, phrase};
use serde::Deserialize;
use serde_json::Value;

use super::file::Entry;
use super::matching::{Places, Wording};
use crate::faults::refuse;
use crate::input::Input;
use crate::names::as_text;
use crate::row::Row;

/// A row takes the response with its id, or else the one at its own place. That has to show the row
/// in its prompt, unless no other row or response has the id.
pub(super) fn places(
    path: &Path,
    entries: &[Entry],
    rows: &[Row],
    input: &Input,
    wording: Wording,
) -> io::Result<Places> {
    let ids: Vec<_> = rows.iter().map(|row| row.request_id().as_ref().map(as_text)).collect();
    let mut by_id = HashMap::<_, VecDeque<_>>::new();
    for (place, entry) in entries.iter().enumerate() {
        entry.id.iter().for_each(|id| by_id.entry(id).or_default().push_back(place));
    }
    let in_entries = entries.iter().flat_map(|entry| &entry.id).duplicates();
    let repeated: HashSet<_> = ids.iter().flatten().duplicates().chain(in_entries).collect();
    let (mut places, mut sizes, count) = (Vec::new(), Vec::new(), rows.len());
    for (own, (row, id)) in rows.iter().zip(&ids).enumerate() {
        let id = id.as_ref().filter(|_| !by_id.is_empty());
        let place = match id {
            Some(id) => by_id.get_mut(id).and_then(VecDeque::pop_front),
            None if entries.len() < count => refuse!(too_few(entries.len(), count)),
            None if entries.len() > count && !input.is_at_limit() => {
                refuse!("it has more answers than the input's {count} rows")
            }
            None => Some(own),
        };
        places.push(place);
        let (Some(place), Ok(envelope)) = (place, &row.content) else { continue };
        let response: Value = serde_json::from_str(&entries[place].json)?;
        let (number, name) = (place + 1, row.place());
        match shows(&response, envelope, wording) {
            Some(true) => {}
            Some(false) => refuse!(
                "answer {number} does not fit {name} of the input: its prompt has another state or \
                 question"
            ),
            // The commands say what is wrong with a failure, or with what is no response.
            None if response.get("answers").is_none() => {}
            None if id.is_some_and(|id| !repeated.contains(id)) => {
                sizes.push(size(envelope, &response))
            }
            None => refuse!(
                "nothing shows which answer is that of {name}. Judge with ",
                Setting::Output.set_to("FILE"),
                " and keep its .jet-resume file, or give each row and its answer a request_id that \
                 no other has"
            ),
        }
    }
    if are_unrelated(sizes.iter().flatten().copied().collect()) {
        refuse!("its ids are those of the rows, but its counts of tokens are those of other texts");
    }
    if !sizes.is_empty() {
        input.options.notify.warn(phrase!(
            format!("no .jet-resume file says what {} was judged from, ", path.display()),
            "so its answers are matched by request_id"
        ));
    }
    Ok(places)
}

pub(super) fn too_few(answers: usize, rows: usize) -> Phrase {
    phrase!(
        "it has {answers} answers, but the input has {rows} rows (`jet judge --resume` finishes an \
         interrupted run)"
    )
}

/// Whether the response's prompts are those of this row, if they can tell.
fn shows(response: &Value, row: &Envelope, wording: Wording) -> Option<bool> {
    let mut is_own = None;
    for (id, question) in &row.request.questions {
        let answer = &response["answers"][id];
        // Tags have an explanation each.
        let of_tag =
            || answer["x_explain"].as_object()?.values().find_map(|it| it["prompt"].as_str());
        let prompt = answer["x_explain"]["prompt"].as_str().or_else(of_tag);
        let is_whole = answer.get("x_span").or(response.get("x_truncated")).is_none();
        let Some(prompt) = prompt.filter(|_| is_whole) else { continue };
        let fits = holds(prompt, &row.request.state)
            && (wording == Wording::Any || holds(prompt, question.instructions()));
        is_own = Some(fits && is_own.unwrap_or(true));
    }
    // A prompt does not show its images, and a user's template may leave the state out.
    if is_own? {
        return row.images.is_empty().then_some(true);
    }
    let templates = Templates::deserialize(&response["x_explain"]["templates"]).ok();
    Templates::NAMES.iter().any(|name| Templates::builtin(name) == templates).then_some(false)
}

/// Whether every text and number in `value` is in `prompt`, as it is or as JSON.
fn holds(prompt: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => prompt.contains(text.trim()) || prompt.contains(&value.to_string()),
        Value::Array(items) => items.iter().all(|item| holds(prompt, item)),
        Value::Object(fields) => fields.values().all(|item| holds(prompt, item)),
        Value::Null => true,
        _ => prompt.contains(&value.to_string()),
    }
}

/// The bytes of a row's text, and the tokens that its response counted.
fn size(Envelope { request, images, .. }: &Envelope, response: &Value) -> Option<(usize, u64)> {
    let tokens = response["usage"]["input_tokens"].as_u64().filter(|_| images.is_empty())?;
    let state = request.state.to_string().len();
    let asked = request.questions.values().map(|it| state + format!("{it:?}").len());
    Some((asked.sum(), tokens))
}

/// Two files often number their rows alike. Of two texts, the clearly longer nearly always has more
/// tokens, but among another file's answers it has them only half the time.
fn are_unrelated(mut sizes: Vec<(usize, u64)>) -> bool {
    const CLEARLY_LONGER: usize = 24;
    sizes.sort_unstable();
    let (shorter, longer) = sizes.split_at(sizes.len() / 2);
    let pairs =
        shorter.iter().zip(longer).filter(|(a, b)| b.0 >= a.0 + CLEARLY_LONGER.max(a.0 / 10));
    let inverted = pairs.clone().filter(|(a, b)| b.1 < a.1).count();
    inverted >= 2 && 4 * inverted > pairs.count()
}
