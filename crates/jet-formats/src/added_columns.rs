//! The names of the columns that Jet adds to a table, and knowing them again when it comes back.

use std::collections::HashSet;

use crate::names::same_name;

/// The one column of an input that has none of its own.
pub const INPUT: &str = "input";
pub const ANSWER: &str = "_answer";
pub const CONFIDENCE: &str = "_confidence";
pub const PROBABILITY: &str = "_weight";
pub const RUNNER_UP: &str = "_runner_up";
pub const LEVEL: &str = "_level";
pub const SPAN: &str = "_span";
pub const CHECK: &str = "check";
pub const ANSWERED_BY: &str = "answered_by";
pub const TRUNCATED: &str = "truncated";
const EXTRAS: [&str; 4] = [PROBABILITY, RUNNER_UP, LEVEL, SPAN];
const ERROR: &str = "error";
/// Goes before a name that the table has already, as often as it takes.
const APART: &str = "jet_";

/// Where Jet wrote a question's answers, and the levels that a review shows beside a score's.
pub struct AnswerColumn {
    pub answer: usize,
    pub level: Option<usize>,
}

impl AnswerColumn {
    pub fn at(names: &[&str], id: &str, answer: usize) -> Self {
        Self { answer, level: with_ending(names, id, LEVEL).find(|&column| column > answer) }
    }
}

/// The names to add after `header`. The error column is always last, which is how resuming finds it.
pub fn names(header: &[String], wanted: Vec<String>) -> Vec<String> {
    let mut used: HashSet<String> = header.iter().cloned().collect();
    let unused = |mut name: String| {
        while !used.insert(name.clone()) {
            name.insert_str(0, APART);
        }
        name
    };
    wanted.into_iter().chain([ERROR.to_owned()]).map(unused).collect()
}

/// The columns of a question's answers. A table that was judged twice has two, the newest last.
pub fn answers(names: &[&str], id: &str) -> Vec<usize> {
    with_ending(names, id, ANSWER).collect()
}

/// A question's columns whose names end so.
pub fn with_ending(names: &[&str], id: &str, ending: &str) -> impl Iterator<Item = usize> {
    (0..names.len()).filter(move |&column| question_of(names[column], ending).is_some_and(is(id)))
}

/// The error column of the run that wrote this column of answers.
pub fn error_after(names: &[&str], answers: usize) -> Option<usize> {
    (answers..names.len()).find(|&column| same_name(bare(names[column]), ERROR))
}

/// The columns that Jet added. Those that a flag asks for stand to the right of their
/// question's answers, where a user's own `urgency_level` or `check` does not.
pub fn find(names: &[&str], ids: &[String]) -> Vec<usize> {
    let is_of_row = |column: usize| {
        [CHECK, ANSWERED_BY, TRUNCATED].iter().any(|name| same_name(bare(names[column]), name))
    };
    let answers_behind = |column: usize| {
        if is_of_row(column) {
            return (0..column).rfind(|&before| question_of(names[before], ANSWER).is_some());
        }
        let mut endings = EXTRAS.into_iter();
        answers(&names[..column], endings.find_map(|it| question_of(names[column], it))?).pop()
    };
    let (extra, plain): (Vec<_>, Vec<_>) =
        (0..names.len()).partition(|&it| answers_behind(it).is_some());
    let plain_names: Vec<_> = plain.iter().map(|&column| names[column]).collect();
    let mut added: Vec<_> = find_plain(&plain_names, ids).into_iter().map(|it| plain[it]).collect();
    let is_added = |&column: &usize| answers_behind(column).is_some_and(|it| added.contains(&it));
    let extra: Vec<_> = extra.into_iter().filter(is_added).collect();
    added.extend(extra);
    added.extend(moved(names, &added));
    added
}

/// The columns of a review that a person has moved, as `check` often is to the front. Only an
/// `ID_weight` beside Jet's answers, together with a `check`, shows that there was a review.
fn moved(names: &[&str], added: &[usize]) -> Vec<usize> {
    let is_called = |column: usize, name: &str| same_name(bare(names[column]), bare(name));
    let called =
        |name: &str| (0..names.len()).filter(|&it| is_called(it, name)).collect::<Vec<_>>();
    let ids = added.iter().filter_map(|&column| question_of(names[column], ANSWER));
    let reviewed = ids.filter(|id| {
        !called(&format!("{id}{PROBABILITY}")).is_empty() && !called(CHECK).is_empty()
    });
    let mut wanted = Vec::new();
    for id in reviewed {
        wanted.push(CHECK.to_owned());
        if !called(&format!("{id}{PROBABILITY}")).iter().any(|column| added.contains(column)) {
            wanted.extend(
                EXTRAS.map(|ending| format!("{id}{ending}")).into_iter().chain([ERROR.into()]),
            );
        }
    }
    // Where a user's column had the name, Jet's has a prefix.
    let jets = |name: &String| {
        called(name).into_iter().max_by_key(|&it| (added.contains(&it), names[it].len()))
    };
    wanted.iter().filter_map(jets).collect()
}

/// The answers, confidences and errors. A name alone does not tell, since a user's own table may well have
/// a `correct_answer` or an `error`. Those of other questions than `ids` must stand as Jet left them.
fn find_plain(names: &[&str], ids: &[String]) -> Vec<usize> {
    let of = |column: usize, ending| question_of(names.get(column)?, ending);
    let is_error = |column: usize| names.get(column).is_some_and(|it| same_name(bare(it), ERROR));
    let is_pair = |column| {
        of(column, ANSWER).is_some_and(|id| of(column + 1, CONFIDENCE).is_some_and(is(id)))
    };
    let mut added = Vec::new();
    for error in (0..names.len()).filter(|&column| is_error(column)) {
        let pairs = (0..error.saturating_sub(1)).rev().step_by(2).take_while(|&it| is_pair(it));
        added.extend(pairs.flat_map(|column| [column, column + 1]));
    }
    for id in ids {
        let answers = answers(names, id);
        let confidences: Vec<_> = with_ending(names, id, CONFIDENCE).collect();
        let is_whole = !answers.is_empty() && !confidences.is_empty();
        let own: Vec<_> = answers.into_iter().chain(confidences).collect();
        let is_figure = |column| of(column, ANSWER).or(of(column, CONFIDENCE)).is_some();
        let after = |&from: &usize| (from..names.len()).find(|&column| !is_figure(column));
        if is_whole || own.first().and_then(after).is_some_and(is_error) {
            added.extend(own);
        }
    }
    let errors = added.iter().filter_map(|&from| (from..names.len()).find(|&it| is_error(it)));
    errors.chain(added.iter().copied()).collect()
}

fn question_of<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (id, _) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    same_name(name, &format!("{id}{ending}")).then_some(id)
}

fn is(id: &str) -> impl Fn(&str) -> bool {
    move |other| same_name(bare(id), bare(other))
}

fn bare(name: &str) -> &str {
    name.trim_start_matches(APART)
}
