//! Giving each column its role.

use std::collections::HashSet;

use itertools::Itertools;
use jet_core::profile::StateColumns;
use jet_core::wire::Mode;
use jet_core::{Phrase, Setting, phrase};

use crate::added_columns::{self, AnswerColumn};
use crate::names::{list, position, same_name};
use crate::nested::NestedField;
use crate::options::{Columns, ReadOptions};

/// The user's choice of columns, checked against the questions.
pub struct ChosenColumns {
    pub question_ids: Vec<String>,
    columns: Columns,
    /// A question's id, and the column that was named for its labels.
    labels: Vec<(String, String)>,
    mode: Mode,
    infers_labels: bool,
    has_chosen_ids: bool,
    /// Those that a profile was fitted on.
    pub of_profile: Option<StateColumns>,
}

/// Positions among a row's values.
#[derive(Default)]
pub struct Roles {
    pub state: Vec<usize>,
    /// What the model calls each of the row's columns.
    pub keys: Vec<String>,
    pub labels: Vec<(String, usize)>,
    /// For each question whose corrected answers are its labels, the newest that Jet wrote.
    pub corrected: Vec<(String, AnswerColumn)>,
    /// Beside corrected answers, the column that is filled where a row got none.
    pub error: Option<usize>,
    /// A column called `expected`, which may hold every question's label.
    pub expected: Option<usize>,
    pub id: Option<usize>,
    pub images: Vec<usize>,
    pub group: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Its header has every column, and a column can be named by its number.
    Table,
    /// It may lack a label, an id or an image.
    JsonObject,
}

impl ChosenColumns {
    pub fn new(options: &ReadOptions) -> Result<Self, Phrase> {
        let &ReadOptions { ref columns, mode, infers_labels, has_chosen_ids, .. } = options;
        let question_ids: Vec<_> =
            options.questions.iter().flat_map(|it| it.keys().cloned()).collect();
        let ids: Vec<&str> = question_ids.iter().map(String::as_str).collect();
        let mut labels: Vec<(String, String)> = Vec::new();
        for label in &columns.labels {
            let id = match (&label.question, &ids[..]) {
                (None, [only]) => Some(*only),
                (id, _) => position(&ids, id.as_ref().unwrap_or(&label.column)).map(|at| ids[at]),
            };
            let Some(id) = id else {
                let usage = " takes QUESTION=COLUMN; the questions are ";
                return Err(phrase!(Setting::LabelColumn, usage, list(&ids)));
            };
            if labels.iter().any(|(earlier, _)| earlier == id) {
                return Err(phrase!(
                    Setting::LabelColumn,
                    " names two columns for the question {id:?}"
                ));
            }
            labels.push((id.to_owned(), label.column.clone()));
        }
        let (columns, of_profile) = (columns.clone(), options.profile_columns.clone());
        Ok(Self { question_ids, columns, labels, mode, infers_labels, has_chosen_ids, of_profile })
    }

    pub fn chosen_for_state(&self) -> usize {
        self.columns.state.len()
    }

    /// Whether neither the user nor a profile says what the model sees.
    pub fn leaves_state_open(&self) -> bool {
        self.columns.state.is_empty() && self.of_profile.is_none()
    }

    /// Whether the user has asked for the first column, which has this name, to be shown.
    pub fn shows_first(&self, name: &str) -> bool {
        self.columns.state.iter().any(|it| it == "1" || same_name(it, name))
    }

    pub fn names_labels_of(&self, question: &str) -> bool {
        self.labels.iter().any(|(id, _)| id == question)
    }

    /// The fields inside these columns that the user or a profile has named.
    pub fn nested_fields(&self, names: &[&str]) -> Vec<NestedField> {
        let fitted = self.of_profile.iter().flat_map(|it| it.names()).map(String::as_str);
        let named = self.columns.names().into_iter().chain(fitted).unique();
        named.filter_map(|name| NestedField::find(names, name)).collect()
    }

    /// Whether the column of this name holds labels, ids, images or groups.
    pub fn hides(&self, name: &str) -> bool {
        let Columns { labels, id, images, group, .. } = &self.columns;
        labels.iter().map(|it| &it.column).chain(id).chain(images).chain(group).any(|it| it == name)
    }

    pub fn assign(&self, names: &[&str], source: Source) -> Result<Roles, Phrase> {
        let find = |setting: Setting, name: &str, is_required: bool| {
            let by_number =
                || name.parse::<usize>().ok()?.checked_sub(1).filter(|&n| n < names.len());
            match position(names, name).or_else(|| by_number().filter(|_| source == Source::Table))
            {
                None if is_required || source == Source::Table => {
                    Err(phrase!(setting, ": there is no {name:?} among ", list(names)))
                }
                found => Ok(found),
            }
        };
        let mut roles = Roles { keys: unique_keys(names, source), ..Roles::default() };
        for name in &self.columns.state {
            roles.state.extend(find(Setting::StateColumns, name, true)?);
        }
        for (id, name) in &self.labels {
            let Some(column) = find(Setting::LabelColumn, name, false)? else { continue };
            if roles.state.contains(&column) {
                return Err(holds_labels(name));
            }
            match added_columns::answers(names, id).contains(&column) {
                true => roles.corrected.push((id.clone(), AnswerColumn::at(names, id, column))),
                false => roles.labels.push((id.clone(), column)),
            }
        }
        for name in &self.columns.images {
            roles.images.extend(find(Setting::ImageColumn, name, false)?);
        }
        if let Some(name) = &self.columns.group {
            roles.group = find(Setting::GroupBy, name, false)?;
        }
        roles.id = match &self.columns.id {
            Some(name) => find(Setting::IdColumn, name, false)?,
            None => position(names, "request_id"),
        };
        if self.columns.corrected {
            self.assign_corrected(names, source, &mut roles)?;
        }
        let newest = roles.corrected.iter().map(|(_, column)| column.answer).max();
        roles.error = newest.and_then(|column| added_columns::error_after(names, column));
        self.assign_by_name(names, &mut roles);
        if let Some(fitted) = &self.of_profile {
            self.adopt(fitted, names, source, &mut roles)?;
        }
        Ok(roles)
    }

    /// Has the model see the columns that a profile was fitted on, in their order and by their names.
    fn adopt(
        &self,
        fitted: &StateColumns,
        names: &[&str],
        source: Source,
        roles: &mut Roles,
    ) -> Result<(), Phrase> {
        let wanted: Vec<_> = fitted.names().iter().map(String::as_str).collect();
        let keys: Vec<_> = roles.keys.iter().map(String::as_str).collect();
        let is_chosen = !self.columns.state.is_empty();
        let mut found: Vec<_> =
            wanted.iter().filter_map(|&it| Some((position(&keys, it)?, it))).collect();
        let is_wanted = |column: &usize| found.iter().any(|(at, _)| at == column);
        let sees_no_other = roles.state.iter().all(is_wanted);
        let fits = match (&wanted[..], &roles.state[..]) {
            // One column can stand for another if the user says so, or if that was a line of text.
            (&[name], &[column])
                if is_chosen || (name == added_columns::INPUT && found.is_empty()) =>
            {
                found = vec![(column, name)];
                true
            }
            _ if is_chosen => sees_no_other && roles.state.len() == wanted.len(),
            // JSON leaves out a field where a table has an empty cell.
            _ => found.len() == wanted.len() || (source == Source::JsonObject && sees_no_other),
        };
        if !fits {
            let remedy = match (is_chosen, wanted.len()) {
                (true, _) => phrase!("; leave out ", Setting::StateColumns),
                (_, 1) => phrase!(
                    ", but the row has ",
                    list(names),
                    "; name its stand-in with ",
                    Setting::StateColumns
                ),
                _ => phrase!(", but the row has ", list(names), "; give it those columns"),
            };
            return Err(phrase!(
                "the profile was fitted on the columns ",
                list(&wanted),
                remedy,
                ", or fit it again"
            ));
        }
        if let Some((_, name)) =
            found.iter().find(|(at, _)| roles.labels.iter().any(|(_, it)| it == at))
        {
            return Err(phrase!(
                "the profile was fitted on the column {name:?}, which now holds labels"
            ));
        }
        roles.state = found.iter().map(|&(column, _)| column).collect();
        found.into_iter().for_each(|(column, name)| roles.keys[column] = name.to_owned());
        Ok(())
    }

    /// The answer columns of the questions for which no label column was named.
    fn assign_corrected(
        &self,
        names: &[&str],
        source: Source,
        roles: &mut Roles,
    ) -> Result<(), Phrase> {
        for id in self.question_ids.iter().filter(|id| !self.names_labels_of(id)) {
            let answers = added_columns::answers(names, id);
            if let Some(&seen) = answers.iter().find(|column| roles.state.contains(column)) {
                return Err(holds_labels(names[seen]));
            }
            roles
                .corrected
                .extend(answers.last().map(|&it| (id.clone(), AnswerColumn::at(names, id, it))));
        }
        if roles.corrected.is_empty() && self.labels.is_empty() && source == Source::Table {
            let wanted = self.question_ids[0].clone() + added_columns::ANSWER;
            return Err(phrase!(
                Setting::Corrected,
                " reads a table that `jet judge` wrote, but there is no {wanted:?} among ",
                list(names),
            ));
        }
        Ok(())
    }

    /// The roles that nobody named a column for.
    fn assign_by_name(&self, names: &[&str], roles: &mut Roles) {
        let unclaimed = |name: &str| position(names, name).filter(|at| !roles.state.contains(at));
        for id in &self.question_ids {
            if self.infers_labels && self.has_chosen_ids && !self.names_labels_of(id) {
                roles.labels.extend(unclaimed(id).map(|column| (id.clone(), column)));
            }
        }
        roles.expected = unclaimed("expected").filter(|_| self.infers_labels);
        if self.mode == Mode::Multimodal && self.columns.images.is_empty() {
            roles.images.extend(unclaimed("images"));
        }
        if self.columns.state.is_empty() {
            let labels = roles.labels.iter().map(|(_, column)| column);
            let mut added = added_columns::find(names, &self.question_ids);
            added.extend(
                roles.corrected.iter().flat_map(|(id, _)| added_columns::answers(names, id)),
            );
            let taken: Vec<_> = labels
                .chain(&roles.expected)
                .chain(&roles.id)
                .chain(&roles.images)
                .chain(&roles.group)
                .collect();
            // A second column with a label column's name most likely holds labels too.
            let is_taken = |name| taken.iter().any(|&&column| same_name(names[column], name));
            let is_state = |column: &usize| !is_taken(names[*column]) && !added.contains(column);
            roles.state = (0..names.len()).filter(is_state).collect();
        }
    }
}

/// JSON can have an empty key, where a table has an unnamed column.
pub fn unique_keys(names: &[&str], source: Source) -> Vec<String> {
    let mut used = HashSet::new();
    let key = |(index, &name): (usize, &&str)| {
        let mut key = name.to_owned();
        while (key.is_empty() && source == Source::Table) || !used.insert(key.clone()) {
            key = format!("{key} (column {})", index + 1).trim_start().to_owned();
        }
        key
    };
    names.iter().enumerate().map(key).collect()
}

fn holds_labels(name: &str) -> Phrase {
    phrase!(
        "{name:?} holds labels, so the model must not see it; take it out of ",
        Setting::StateColumns,
    )
}

pub fn nothing_to_see(names: &[&str]) -> Phrase {
    phrase!(
        "no column is left for the model to see, as one with a question's id is taken for labels; \
         pick from ",
        list(names),
        " with ",
        Setting::StateColumns,
    )
}

/// `what` is what the input calls its columns. A row of which it sees none has images.
pub fn what_the_model_sees(what: &str, names: &[&str]) -> Phrase {
    if names.is_empty() {
        return phrase!("The model sees only the images; ", Setting::StateColumns, " changes that");
    }
    phrase!("The model sees the {what} ", list(names), "; ", Setting::StateColumns, " changes that")
}
