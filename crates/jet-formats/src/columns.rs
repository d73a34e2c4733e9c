//! Giving each column its job, and making a request of a row's values.

use jet_core::Request;
use jet_core::wire::{self, Envelope, Mode, Rejected};
use serde_json::{Map, Value};

use crate::labels;
use crate::options::{Columns, Questions};

/// Names match whatever their letter case, and whether words are joined by a space, `_` or `-`.
pub fn same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let unify = |c: char| if c.is_whitespace() || c == '-' { '_' } else { c };
        name.trim().chars().flat_map(char::to_lowercase).map(unify)
    }
    letters(left).eq(letters(right))
}

/// The questions, and the user's choice of columns checked against them.
pub struct Asking {
    questions: Questions,
    columns: Columns,
    /// A question's id, and the column that was named for its labels.
    labels: Vec<(String, String)>,
    mode: Mode,
}

/// Positions among a row's values.
#[derive(Default)]
pub struct Jobs {
    pub state: Vec<usize>,
    labels: Vec<(String, usize)>,
    /// A column called `expected`, which may hold every question's label.
    expected: Option<usize>,
    pub id: Option<usize>,
    images: Vec<usize>,
}

impl Jobs {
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

impl Asking {
    pub fn new(questions: Questions, columns: Columns, mode: Mode) -> Result<Self, String> {
        if mode == Mode::Text && !columns.images.is_empty() {
            return Err("--image-column needs `jet judge-multimodal`".into());
        }
        let ids: Vec<&str> = questions.keys().map(String::as_str).collect();
        let mut labels: Vec<(String, String)> = Vec::new();
        for label in &columns.labels {
            let id = match (&label.question, &ids[..]) {
                (None, [only]) => Some(*only),
                (id, _) => position(&ids, id.as_ref().unwrap_or(&label.column)).map(|at| ids[at]),
            };
            let id = id.ok_or_else(|| {
                format!("--label-column takes QUESTION=COLUMN; the questions are {}", list(&ids))
            })?;
            if labels.iter().any(|(earlier, _)| earlier == id) {
                return Err(format!("--label-column names two columns for the question {id:?}"));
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

    pub fn assign(&self, names: &[&str], source: Source) -> Result<Jobs, String> {
        let find = |flag: &str, name: &str, is_required: bool| {
            let by_number =
                || name.parse::<usize>().ok()?.checked_sub(1).filter(|&n| n < names.len());
            match position(names, name).or_else(|| by_number().filter(|_| source == Source::Table))
            {
                None if is_required || source == Source::Table => {
                    Err(format!("{flag}: there is no {name:?} among {}", list(names)))
                }
                found => Ok(found),
            }
        };
        let mut jobs = Jobs::default();
        for name in &self.columns.state {
            jobs.state.extend(find("--state-columns", name, true)?);
        }
        for (id, name) in &self.labels {
            let Some(column) = find("--label-column", name, false)? else { continue };
            if jobs.state.contains(&column) {
                return Err(format!(
                    "{name:?} holds labels, so the model must not see it; \
                     take it out of --state-columns"
                ));
            }
            jobs.labels.push((id.clone(), column));
        }
        for name in &self.columns.images {
            jobs.images.extend(find("--image-column", name, false)?);
        }
        jobs.id = match &self.columns.id {
            Some(name) => find("--id-column", name, false)?,
            None => position(names, "request_id"),
        };
        self.assign_by_name(names, &mut jobs);
        Ok(jobs)
    }

    /// The jobs that nobody named a column for.
    fn assign_by_name(&self, names: &[&str], jobs: &mut Jobs) {
        let unclaimed = |name: &str| position(names, name).filter(|at| !jobs.state.contains(at));
        for id in self.questions.keys() {
            if !self.labels.iter().any(|(named, _)| named == id) {
                jobs.labels.extend(unclaimed(id).map(|column| (id.clone(), column)));
            }
        }
        jobs.expected = unclaimed("expected");
        if self.mode == Mode::Multimodal && self.columns.images.is_empty() {
            jobs.images.extend(unclaimed("images"));
        }
        if self.columns.state.is_empty() {
            let labels = jobs.labels.iter().map(|(_, column)| column);
            let taken: Vec<_> =
                labels.chain(&jobs.expected).chain(&jobs.id).chain(&jobs.images).collect();
            // A second column with a label column's name most likely holds labels too.
            let is_taken = |name| taken.iter().any(|&&column| same_name(names[column], name));
            jobs.state = (0..names.len()).filter(|&column| !is_taken(names[column])).collect();
        }
    }

    /// `values` are the row's, and `jobs` says which of them go with the `state`.
    pub fn request(
        &self,
        state: Value,
        jobs: &Jobs,
        values: &[Value],
    ) -> Result<Envelope, Rejected> {
        let filled = |column: usize| Some(&values[column]).filter(|value| !is_blank(value));
        let mut request = Request::new(state);
        request.questions = self.questions.clone();
        request.request_id = jobs.id.and_then(filled).cloned();
        if let Err(error) = wire::validate(&request) {
            let request_id = request.request_id.filter(wire::is_id);
            return Err(Rejected { request_id, error });
        }

        let mut labels = Map::new();
        let mut single_labels: Vec<_> =
            jobs.labels.iter().map(|(id, at)| (id, filled(*at))).collect();
        match jobs.expected.and_then(filled) {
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
            jobs.images.iter().filter_map(|&column| filled(column)).flat_map(image_entries);
        let expected = (!labels.is_empty()).then_some(Value::Object(labels));
        Ok(Envelope { request, expected, images: images.collect() })
    }
}

fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|&name| name == wanted);
    exact.or_else(|| names.iter().position(|name| same_name(name, wanted)))
}

pub fn nothing_to_see(names: &[&str]) -> String {
    format!(
        "no column is left for the model to see, as one with a question's id is taken for labels; \
         pick from {} with --state-columns",
        list(names)
    )
}

/// Names for a message, which a wide table must not flood.
pub fn list(names: &[&str]) -> String {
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
