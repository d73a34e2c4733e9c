//! Giving each column its role, and making a request of a row's values.

use jet_core::wire::{self, Envelope, Mode, Rejected};
use jet_core::{Phrase, Request, Setting, phrase};
use serde_json::{Map, Value};

use crate::labels;
use crate::names::same_name;
use crate::options::{Columns, Notice, Questions};

/// The questions, and the user's choice of columns checked against them.
pub struct RequestMaker {
    questions: Questions,
    columns: Columns,
    /// A question's id, and the column that was named for its labels.
    labels: Vec<(String, String)>,
    mode: Mode,
}

/// Positions among a row's values.
#[derive(Default)]
pub struct Roles {
    pub state: Vec<usize>,
    labels: Vec<(String, usize)>,
    /// A column called `expected`, which may hold every question's label.
    expected: Option<usize>,
    pub id: Option<usize>,
    images: Vec<usize>,
}

impl Roles {
    pub fn has_images(&self) -> bool {
        !self.images.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Its header has every column, and a column can be named by its number.
    Table,
    /// It may lack a label, an id or an image.
    JsonObject,
}

impl RequestMaker {
    pub fn new(questions: Questions, columns: Columns, mode: Mode) -> Result<Self, Phrase> {
        if mode == Mode::Text && !columns.images.is_empty() {
            return Err(phrase!(Setting::ImageColumn, " needs ", Setting::Vision));
        }
        let ids: Vec<&str> = questions.keys().map(String::as_str).collect();
        let mut labels: Vec<(String, String)> = Vec::new();
        for label in &columns.labels {
            let id = match (&label.question, &ids[..]) {
                (None, [only]) => Some(*only),
                (id, _) => position(&ids, id.as_ref().unwrap_or(&label.column)).map(|at| ids[at]),
            };
            let id = id.ok_or_else(|| {
                phrase!(
                    Setting::LabelColumn,
                    " takes QUESTION=COLUMN; the questions are ",
                    list(&ids)
                )
            })?;
            if labels.iter().any(|(earlier, _)| earlier == id) {
                return Err(phrase!(
                    Setting::LabelColumn,
                    " names two columns for the question {id:?}"
                ));
            }
            labels.push((id.to_owned(), label.column.clone()));
        }
        Ok(Self { questions, columns, labels, mode })
    }

    /// The columns that the user asked for by name, not by number.
    pub fn named_columns(&self) -> Vec<&str> {
        let Columns { state, id, images, .. } = &self.columns;
        let labels = self.labels.iter().map(|(_, column)| column);
        let names = state.iter().chain(labels).chain(id).chain(images);
        names.filter(|name| name.parse::<usize>().is_err()).map(String::as_str).collect()
    }

    pub fn chosen_state_columns(&self) -> usize {
        self.columns.state.len()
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
        let mut roles = Roles::default();
        for name in &self.columns.state {
            roles.state.extend(find(Setting::StateColumns, name, true)?);
        }
        for (id, name) in &self.labels {
            let Some(column) = find(Setting::LabelColumn, name, false)? else { continue };
            if roles.state.contains(&column) {
                return Err(phrase!(
                    "{name:?} holds labels, so the model must not see it; take it out of ",
                    Setting::StateColumns,
                ));
            }
            roles.labels.push((id.clone(), column));
        }
        for name in &self.columns.images {
            roles.images.extend(find(Setting::ImageColumn, name, false)?);
        }
        roles.id = match &self.columns.id {
            Some(name) => find(Setting::IdColumn, name, false)?,
            None => position(names, "request_id"),
        };
        self.assign_by_name(names, &mut roles);
        Ok(roles)
    }

    /// The roles that nobody named a column for.
    fn assign_by_name(&self, names: &[&str], roles: &mut Roles) {
        let unclaimed = |name: &str| position(names, name).filter(|at| !roles.state.contains(at));
        for id in self.questions.keys() {
            if !self.labels.iter().any(|(named, _)| named == id) {
                roles.labels.extend(unclaimed(id).map(|column| (id.clone(), column)));
            }
        }
        roles.expected = unclaimed("expected");
        if self.mode == Mode::Multimodal && self.columns.images.is_empty() {
            roles.images.extend(unclaimed("images"));
        }
        if self.columns.state.is_empty() {
            let labels = roles.labels.iter().map(|(_, column)| column);
            let taken: Vec<_> =
                labels.chain(&roles.expected).chain(&roles.id).chain(&roles.images).collect();
            // A second column with a label column's name most likely holds labels too.
            let is_taken = |name| taken.iter().any(|&&column| same_name(names[column], name));
            roles.state = (0..names.len()).filter(|&column| !is_taken(names[column])).collect();
        }
    }

    /// `values` are the row's, and `roles` says which of them go with the `state`.
    pub fn request(
        &self,
        state: Value,
        roles: &Roles,
        values: &[Value],
    ) -> Result<Envelope, Rejected> {
        let filled = |column: usize| Some(&values[column]).filter(|value| !is_blank(value));
        let mut request = Request::new(state);
        request.questions = self.questions.clone();
        request.request_id = roles.id.and_then(filled).cloned();
        if let Err(error) = wire::validate(&request) {
            let request_id = request.request_id.filter(wire::is_id);
            return Err(Rejected { request_id, error });
        }

        let mut labels = Map::new();
        let mut single_labels: Vec<_> =
            roles.labels.iter().map(|(id, at)| (id, filled(*at))).collect();
        match roles.expected.and_then(filled) {
            Some(Value::Object(all)) => labels = all.clone(),
            label if self.questions.len() == 1 => {
                single_labels.splice(..0, self.questions.keys().map(|id| (id, label)));
            }
            _ => {}
        }
        for (id, label) in single_labels {
            labels
                .extend(label.map(|label| (id.clone(), labels::read(&self.questions[id], label))));
        }

        let images =
            roles.images.iter().filter_map(|&column| filled(column)).flat_map(image_entries);
        let expected = (!labels.is_empty()).then_some(Value::Object(labels));
        Ok(Envelope { request, expected, images: images.collect() })
    }
}

fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|&name| name == wanted);
    exact.or_else(|| names.iter().position(|name| same_name(name, wanted)))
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

/// `what` is what the input calls its columns.
pub fn what_the_model_sees(what: &str, names: &[&str]) -> Notice {
    Notice::Note(phrase!(
        "The model sees the {what} ",
        list(names),
        "; ",
        Setting::StateColumns,
        " changes that"
    ))
}

/// Names for a message, which a wide table must not flood.
fn list(names: &[&str]) -> String {
    const SHOWN: usize = 20;
    let quote = |name: &&str| format!("{:?}", &name[..name.floor_char_boundary(60)]);
    let shown: Vec<_> = names.iter().take(SHOWN).map(quote).collect();
    shown.join(", ") + if names.len() > SHOWN { ", …" } else { "" }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(str::is_empty)
}

/// A column of images holds a path or a data URL, or a list as in a request.
fn image_entries(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(entries) => entries.clone(),
        Value::String(path) if !path.starts_with("data:") => {
            vec![serde_json::json!({"source": {"type": "path", "path": path}})]
        }
        entry => vec![entry.clone()],
    }
}
