//! Makes a request of a row's values and the questions that every row is asked.

use indexmap::{IndexMap, IndexSet};
use jet_core::profile::StateColumns;
use jet_core::wire::{self, Envelope, Mode, Rejected};
use jet_core::{Error, Phrase, Request, Setting, failure, phrase};
use serde_json::{Map, Value, json};

use crate::added_columns::INPUT;
use crate::columns::{ChosenColumns, Roles, Source, nothing_to_see, what_the_model_sees};
use crate::label_columns::LabelColumns;
use crate::labels::is_blank;
use crate::leaks;
use crate::names::{as_text, list, same_name};
use crate::nested::{NestedField, parsed};
use crate::notices::{Notices, Topic};
use crate::options::ReadOptions;
use crate::row::Row;

pub struct RequestMaker {
    pub columns: ChosenColumns,
    labels: LabelColumns,
    pub notices: Notices,
    hides_likely_labels: bool,
    pub hidden: Hidden,
    /// The group of the last row that it made, if that has one.
    pub group: Option<String>,
    /// Where the last row with columns came from.
    source: Option<Source>,
    /// The keys of the states that were objects, and the column of the last one that was not.
    keys_seen: IndexSet<String>,
    value_seen: Option<StateColumns>,
    /// The nested fields that were named, and whether any row has had each.
    nested_seen: IndexMap<String, bool>,
}

/// Whether columns have been kept from the model because they look like labels.
#[derive(Clone, Copy, Default)]
pub struct Hidden {
    pub by_name: bool,
    pub by_value: bool,
}

impl RequestMaker {
    pub fn new(options: &ReadOptions) -> Result<Self, Phrase> {
        if options.mode == Mode::Text && !options.columns.images.is_empty() {
            return Err(phrase!(Setting::ImageColumn, " needs ", Setting::Vision));
        }
        Ok(Self {
            columns: ChosenColumns::new(options)?,
            labels: LabelColumns::new(options),
            notices: Notices::new(&options.notify),
            hides_likely_labels: options.hides_likely_labels,
            hidden: Hidden::default(),
            group: None,
            source: None,
            keys_seen: IndexSet::new(),
            value_seen: None,
            nested_seen: IndexMap::new(),
        })
    }

    /// What the model has seen of the rows so far.
    pub fn state_columns(&self) -> Option<StateColumns> {
        let keys =
            || self.source.map(|_| StateColumns::Object(self.keys_seen.iter().cloned().collect()));
        self.value_seen.clone().filter(|_| self.keys_seen.is_empty()).or_else(keys)
    }

    /// Settles what the model sees by what some `rows` hold, and refuses columns that cannot be meant.
    pub fn settle(
        &mut self,
        roles: &mut Roles,
        names: &[&str],
        rows: &[Vec<Value>],
    ) -> Result<(), Phrase> {
        if !names.is_empty() && roles.state.is_empty() && roles.images.is_empty() {
            return Err(nothing_to_see(names));
        }
        if self.hides_likely_labels && self.columns.leaves_state_open() {
            let (hidden, shown): (Vec<_>, Vec<_>) = roles.state.iter().partition(|&&column| {
                let cells = rows.iter().map(|row| &row[column]);
                leaks::is_named_as_labels(names[column], cells, &self.labels.questions)
            });
            // With nothing else to judge, it is the text.
            if !hidden.is_empty() && (!shown.is_empty() || !roles.images.is_empty()) {
                (roles.state, self.hidden.by_name) = (shown, true);
                let hidden: Vec<_> = hidden.into_iter().map(|column| names[column]).collect();
                self.notices
                    .warn_once(Topic::LikelyLabels, || hiding(&hidden, "is named as labels are"));
            }
        }
        self.labels.check(&self.columns, roles, names, rows)
    }

    /// Takes the columns that repeat the labels out of the states of all the rows that it has made.
    pub fn hide_label_copies(&mut self, rows: &mut [Row]) {
        let Some(source) = self.source.filter(|_| self.columns.leaves_state_open()) else { return };
        let keys: Vec<_> = self.keys_seen.iter().cloned().collect();
        let copies = leaks::label_copies(rows, &keys, &self.labels.questions);
        if copies.is_empty() || copies.iter().filter(|it| it.len() == 1).count() == keys.len() {
            return;
        }
        let names: Vec<_> = copies.iter().map(|path| path.join(".")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        self.notices.notify.warn(hiding(&names, "repeats the labels"));
        self.hidden.by_value = true;
        self.keys_seen.clear();
        for Envelope { request, .. } in rows.iter_mut().flat_map(|row| &mut row.content) {
            let Value::Object(fields) = &mut request.state else { continue };
            for (last, way) in copies.iter().filter_map(|path| path.split_last()) {
                let inner =
                    way.iter().try_fold(&mut *fields, |it, key| it.get_mut(key)?.as_object_mut());
                inner.map(|fields| fields.shift_remove(last));
            }
            request.state = self.state(std::mem::take(fields), source);
        }
    }

    /// For a line of text, or for a JSON value, whose fields are columns.
    pub fn of_value(&mut self, line: u64, value: Value) -> Result<Envelope, Rejected> {
        match value {
            Value::Object(fields) => self.of_fields(line, fields),
            _ if self.columns.chosen_for_state() > 0 => {
                Err(invalid(phrase!(Setting::StateColumns, " needs a JSON object a row")))
            }
            state => {
                self.value_seen.get_or_insert_with(|| StateColumns::Value(INPUT.into()));
                self.request(line, state, &Roles::default(), &[])
            }
        }
    }

    pub fn of_fields(
        &mut self,
        line: u64,
        fields: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<Envelope, Rejected> {
        let (mut names, mut values): (Vec<String>, Vec<Value>) = fields.into_iter().unzip();
        let nested =
            self.columns.nested_fields(&names.iter().map(String::as_str).collect::<Vec<_>>());
        // As with any field, a row may lack one.
        let nested: Vec<_> = nested
            .into_iter()
            .filter(|it| it.get(&values).is_some() || self.columns.hides(&it.name))
            .collect();
        names.extend(nested.iter().map(|field| field.name.clone()));
        let emptied = self.add_nested(&nested, &mut values);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let is_chosen = self.columns.chosen_for_state() > 0;
        if !is_chosen && names.contains(&"state") && names.contains(&"questions") {
            return Err(invalid(phrase!(
                "this row has questions of its own; leave out ",
                Setting::Questions,
                ", or add ",
                Setting::StateColumns.set_to("state"),
                " to ask only the file's",
            )));
        }
        let mut roles = self.columns.assign(&names, Source::JsonObject).map_err(invalid)?;
        roles.state.retain(|column| !emptied.contains(column));
        if let Err(message) = self.settle(&mut roles, &names, std::slice::from_ref(&values)) {
            let request_id = roles.id.map(|at| values[at].clone()).filter(wire::is_id);
            return Err(Rejected { request_id, ..invalid(message) });
        }
        let seen: Vec<_> = roles.state.iter().map(|&field| names[field]).collect();
        if !is_chosen && seen.len() < names.len() && self.notices.is_new(Topic::HiddenFields) {
            self.notices.notify.note(what_the_model_sees("fields", &seen));
        }
        self.of_columns(line, &roles, roles.state.iter().copied(), &values, Source::JsonObject)
    }

    /// Adds the `fields` to a row's values, and takes out of its columns those that the model must not
    /// see. Returns the columns that have nothing left.
    pub fn add_nested(&mut self, fields: &[NestedField], values: &mut Vec<Value>) -> Vec<usize> {
        let inner: Vec<_> = fields.iter().map(|it| it.get(values).unwrap_or_default()).collect();
        for (field, value) in fields.iter().zip(&inner) {
            *self.nested_seen.entry(field.name.clone()).or_default() |= !value.is_null();
        }
        values.extend(inner);
        let hidden = fields.iter().filter(|field| self.columns.hides(&field.name));
        hidden.filter(|field| !field.remove(values)).map(|field| field.column).collect()
    }

    /// Once all rows are made: a nested field that none has had is most likely mistyped.
    pub fn warn_of_absent_fields(&self) {
        for (name, _) in self.nested_seen.iter().filter(|(_, is_seen)| !**is_seen) {
            self.notices.notify.warn(phrase!("no row has a value at ", list(&[name])));
        }
    }

    /// Takes out of a column the fields that are named as labels are, and hold an answer.
    fn hide_nested_labels(&mut self, column: &str, cell: &mut Value) {
        let json = parsed(cell);
        let Value::Object(fields) = &*json else { return };
        let is_label = |(name, value): &(&String, &Value)| {
            leaks::is_a_named_answer(name, value, &self.labels.questions)
        };
        let hidden: Vec<_> = fields.iter().filter(is_label).map(|(name, _)| name.clone()).collect();
        if !hidden.is_empty() && hidden.len() < fields.len() {
            let mut fields = fields.clone();
            fields.retain(|name, _| !hidden.contains(name));
            let name = format!("{column}.{}", hidden[0]);
            self.notices
                .warn_once(Topic::NestedLabels, || hiding(&[&name], "is named as labels are"));
            (*cell, self.hidden.by_name) = (
                if cell.is_string() { json!(fields).to_string().into() } else { fields.into() },
                true,
            );
        }
    }

    /// `values` are the row's, and the model sees those that are `shown`.
    pub fn of_columns(
        &mut self,
        line: u64,
        roles: &Roles,
        shown: impl Iterator<Item = usize>,
        values: &[Value],
        source: Source,
    ) -> Result<Envelope, Rejected> {
        let mut fields: Map<_, _> =
            shown.map(|at| (roles.keys[at].clone(), values[at].clone())).collect();
        if self.hides_likely_labels && self.columns.chosen_for_state() == 0 {
            fields.iter_mut().for_each(|(column, cell)| self.hide_nested_labels(column, cell));
        }
        let state = self.state(fields, source);
        self.request(line, state, roles, values)
    }

    fn state(&mut self, fields: Map<String, Value>, source: Source) -> Value {
        self.source = Some(source);
        let stands_alone = match &self.columns.of_profile {
            Some(fitted) => !matches!(fitted, StateColumns::Object(_)),
            None => {
                source == Source::Table
                    || self.columns.chosen_for_state() == 1
                    || fields.contains_key("state")
            }
        };
        let is_null = fields.is_empty() && source == Source::Table;
        if fields.len() > 1 || !(stands_alone || is_null) {
            self.keys_seen.extend(fields.keys().cloned());
            return fields.into();
        }
        let Some((name, state)) = fields.into_iter().next() else { return Value::Null };
        if state.is_object() {
            self.value_seen = Some(StateColumns::Nested { field: name });
        } else if !matches!(self.value_seen, Some(StateColumns::Nested { .. })) {
            self.value_seen = Some(StateColumns::Value(name));
        }
        state
    }

    fn request(
        &mut self,
        line: u64,
        state: Value,
        roles: &Roles,
        values: &[Value],
    ) -> Result<Envelope, Rejected> {
        let filled = |column: usize| Some(&values[column]).filter(|value| !is_blank(value));
        let mut request = Request::new(state);
        request.questions = self.labels.questions.clone();
        request.request_id = roles.id.and_then(filled).cloned();
        self.group = roles.group.and_then(filled).map(|value| as_text(value).trim().to_owned());
        let images = roles.images.iter().filter_map(|&column| filled(column));
        let images = images.flat_map(image_entries).collect();
        if let Err(error) = wire::validate(&request) {
            let request_id = request.request_id.filter(wire::is_id);
            return Err(Rejected { request_id, error });
        }
        let labels = self.labels.read(line, roles, values);
        let expected = (!labels.is_empty()).then_some(Value::Object(labels));
        Ok(Envelope { request, expected, images, repeated_key: None })
    }
}

/// For a row whose id is not known.
pub fn rejected(error: Error) -> Rejected {
    Rejected { request_id: None, error }
}

fn invalid(message: Phrase) -> Rejected {
    rejected(failure!(InvalidRequest, message))
}

fn hiding(names: &[&str], reason: &str) -> Phrase {
    phrase!(
        list(names),
        " {reason}, so the model does not see it; ",
        Setting::StateColumns,
        " changes that"
    )
}

/// An id beside empty cells is no text.
pub fn has_nothing_to_judge(Envelope { request, images, .. }: &Envelope) -> bool {
    let are_blank = |fields: &Map<String, Value>| {
        let is_beside_others = |name| fields.len() > 1 && same_name(name, "id");
        !fields.is_empty() && fields.iter().all(|(name, it)| is_blank(it) || is_beside_others(name))
    };
    images.is_empty() && request.state.as_object().map_or(is_blank(&request.state), are_blank)
}

/// A column of images holds a path, a data URL or a struct of both, or a list as in a request.
fn image_entries(value: &Value) -> Vec<Value> {
    match &*parsed(value) {
        Value::Array(entries) if entries.iter().all(|it| it.get("bytes").is_some()) => {
            entries.iter().flat_map(image_entries).collect()
        }
        Value::Array(entries) => entries.clone(),
        // As the datasets library stores one.
        Value::Object(fields) if fields.contains_key("bytes") && fields.contains_key("path") => {
            image_entries(
                Some(&fields["bytes"]).filter(|it| !it.is_null()).unwrap_or(&fields["path"]),
            )
        }
        Value::String(path) if !path.starts_with("data:") => {
            vec![json!({"source": {"type": "path", "path": path}})]
        }
        entry => vec![entry.clone()],
    }
}
