//! The rows to learn from, and what the model has still to be asked about them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use jet_core::hash::sha256;
use jet_core::hidden::{Feature, Observation, Observing};
use jet_core::profile::{Scope, stored_order};
use jet_core::wire::Envelope;
use jet_core::{Image, Question, Request};
use serde_json::{Value, json};

use super::store::{FeatureStore, Key};
use crate::decision::{Decision, Origin, RawScores};
use crate::folds::{self, MIN_ROWS};
use crate::label::Label;
use crate::row_name::RowName;
use crate::{Example, copies};

/// Rows and their labels. Each distinct question is held once, however many rows ask it.
#[derive(Clone, Default)]
pub struct Dataset {
    pub(super) rows: Vec<Row>,
    pub(super) cases: Vec<Case>,
    /// By id and fingerprint.
    questions: IndexMap<(String, String), Arc<Asked>>,
    /// Each distinct label of tags: whether each applies.
    pub(super) tag_sets: IndexSet<Vec<bool>>,
    /// A repeated row would be tested on itself.
    seen: HashSet<(Key, Option<usize>)>,
}

#[derive(Clone)]
pub(super) struct Row {
    pub name: RowName,
    pub state: Value,
    images: Vec<Value>,
    /// A hash of the images, if there are any.
    image_hash: Option<Key>,
    /// A hash of the state and the images.
    content: Key,
}

impl Row {
    fn contents(&self) -> copies::Content<'_> {
        (&self.state, self.image_hash)
    }
}

pub(super) struct Asked {
    pub id: String,
    /// With its options in the order that a profile stores.
    pub question: Arc<Question>,
    pub fingerprint: String,
    pub pool: String,
    pub keys: Vec<String>,
}

impl Asked {
    pub fn are_tags(&self) -> bool {
        matches!(*self.question, Question::Tags { .. })
    }
}

/// One question of one row.
#[derive(Clone)]
pub(super) struct Case {
    pub row: usize,
    /// One row stands for all that are copies of each other.
    pub group: usize,
    pub asked: Arc<Asked>,
    /// A position in the question's keys, or for tags in the study's `tag_sets`.
    pub label: Option<usize>,
    pub key: Key,
}

/// What is wanted of the model.
#[derive(Default)]
pub struct FeatureRequest {
    pub(super) dataset: Arc<Dataset>,
    /// The cases that are to have direct answers as well.
    pub(super) direct: Vec<usize>,
    pub(super) cases: Vec<usize>,
    /// None for all.
    pub(super) features: Option<BTreeSet<Feature>>,
}

impl FeatureRequest {
    /// The same cases, with every feature if `is_all`.
    #[must_use]
    pub fn of_all_features(self, is_all: bool) -> Self {
        Self { features: self.features.filter(|_| !is_all), ..self }
    }

    /// The rows that the store lacks, and what to have the model compute for them. Ask first for
    /// those with `zero_shot` answers, and then for the rest.
    pub fn missing(
        &self,
        zero_shot: bool,
        store: &dyn FeatureStore,
    ) -> (Observing, Vec<PendingRow>) {
        let features = self.features.as_ref().map(|it| it.iter().copied().collect());
        let wanted = Observing { asks_directly: zero_shot, features };
        let is_enough = |held: &Observation| {
            let has = |features: &[Feature]| features.iter().all(|it| held.features.contains(it));
            let has_all = || has(&Feature::candidates(held.layers));
            (held.direct.is_some() || !zero_shot)
                && wanted.features.as_deref().map_or_else(has_all, has)
        };
        let all = &self.dataset.cases;
        let mut cases = if zero_shot { &self.direct } else { &self.cases }.clone();
        cases.retain(|&case| !store.get(&all[case].key).is_some_and(is_enough));
        cases.sort_unstable();
        let rows = cases.chunk_by(|&a, &b| all[a].row == all[b].row);
        (wanted, rows.map(|cases| PendingRow(self.dataset.clone(), cases.to_vec())).collect())
    }
}

/// The questions of one row that are to go through the model together.
#[derive(Clone)]
pub struct PendingRow(Arc<Dataset>, Vec<usize>);

impl PendingRow {
    /// Its line of the input, and its request.
    pub fn request(&self) -> (u64, Envelope) {
        let Self(dataset, cases) = self;
        let row = &dataset.rows[dataset.cases[cases[0]].row];
        let questions = cases.iter().map(|&case| &dataset.cases[case].asked);
        let request = questions.fold(Request::new(row.state.clone()), |request, asked| {
            request.question(&asked.id, Question::clone(&asked.question))
        });
        let images = row.images.clone();
        (row.name.line, Envelope { request, expected: None, images, repeated_key: None })
    }

    /// Where to store the observation of each of that request's questions.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.1.iter().map(|&case| self.0.cases[case].key)
    }
}

impl Dataset {
    /// Adds a row, with its entries of `images` and what they hold.
    pub fn add(&mut self, example: Example, entries: Vec<Value>, images: &[Image]) {
        let name = example.name();
        let Example { request, labels, .. } = example;
        let images: Vec<_> = images.iter().map(|it| json!([it.id, sha256(&it.bytes)])).collect();
        let content = sha256(json!([request.state, images]).to_string());
        for ((id, question), label) in request.questions.iter().zip(labels) {
            let order = stored_order(question);
            let label = label.and_then(|label| {
                let mut stored = order.iter().map(|&position| label.has(position));
                match label {
                    Label::Position(_) => stored.position(|is_right| is_right),
                    Label::Tags(_) => Some(self.tag_sets.insert_full(stored.collect()).0),
                }
            });
            let asked = self.intern(id, question);
            let key = sha256([&content[..], asked.fingerprint.as_bytes()].concat());
            if self.seen.insert((key, label)) {
                let row = self.rows.len();
                self.cases.push(Case { row, group: row, asked, label, key });
            }
        }
        let image_hash = (!images.is_empty()).then(|| sha256(json!(images).to_string()));
        self.rows.push(Row { name, state: request.state, images: entries, image_hash, content });
    }

    /// How many rows repeat an earlier one's state, questions and labels. They count once.
    pub fn repeated_rows(&self) -> usize {
        self.rows.len() - self.cases.chunk_by(|a, b| a.row == b.row).count()
    }

    /// Drops the labels of rows that the `training` set has labelled too, as copies or near copies, and
    /// returns how many those were. They would flatter a test.
    pub fn drop_labels_shared_with(&mut self, training: &Self) -> usize {
        let rows: Vec<_> = training.rows.iter().chain(&self.rows).map(Row::contents).collect();
        let groups = copies::groups(&rows);
        let labelled = || training.cases.iter().filter(|case| case.label.is_some());
        let keys: HashSet<_> = labelled().map(|case| case.key).collect();
        let texts: HashSet<_> =
            labelled().map(|it| (groups[it.row], &it.asked.fingerprint)).collect();
        // Among rows that are all alike, only the very same one is known to be a copy.
        let are_varied = texts.iter().map(|it| it.0).collect::<HashSet<_>>().len() >= MIN_ROWS;
        let is_shared = |case: &&mut Case| {
            let text = (groups[training.rows.len() + case.row], &case.asked.fingerprint);
            keys.contains(&case.key) || (are_varied && texts.contains(&text))
        };
        self.cases.iter_mut().filter(is_shared).filter_map(|case| case.label.take()).count()
    }

    /// Gives each case its group. Which row stands for one does not depend on their order.
    pub(super) fn find_copies(&mut self) {
        let groups = copies::groups(&self.rows.iter().map(Row::contents).collect::<Vec<_>>());
        let mut leaders = groups.clone();
        for rows in folds::members(&groups) {
            let leader = rows.iter().copied().min_by_key(|&row| self.rows[row].content);
            rows.iter().for_each(|&row| leaders[row] = leader.unwrap_or(row));
        }
        self.cases.iter_mut().for_each(|case| case.group = leaders[case.row]);
    }

    pub(super) fn groups(&self, cases: &[usize]) -> Vec<usize> {
        cases.iter().map(|&case| self.cases[case].group).collect()
    }

    pub fn has_long_lists(&self) -> bool {
        self.questions.values().any(|asked| asked.question.is_long_list())
    }

    /// The key of each question of each row, and how many zero-shot scores its observation must have.
    pub fn keys(&self) -> impl Iterator<Item = (Key, usize)> {
        self.cases.iter().map(|case| (case.key, case.asked.keys.len()))
    }

    pub fn has_labels(&self) -> bool {
        self.cases.iter().any(|case| case.label.is_some())
    }

    /// Random numbers that depend on nothing but the content of a case's group, and of its row.
    pub(super) fn draw(&self, case: usize) -> [Key; 2] {
        [self.cases[case].group, self.cases[case].row].map(|row| self.rows[row].content)
    }

    /// Adds a row for each option or tag, whose state is the option's own text, and returns
    /// their cases. Such a row is worth about as much as a real example.
    pub(super) fn add_options(&mut self, of: &Asked) -> Vec<usize> {
        let Some(options) = of.question.options() else { return Vec::new() };
        let first = self.cases.len();
        for (position, (key, description)) in options.iter().enumerate() {
            let state = match description.is_null() {
                true => key.replace('_', " ").into(),
                false => description.clone(),
            };
            let request = Request::new(state).question(&of.id, Question::clone(&of.question));
            let label = match of.are_tags() {
                true => Label::Tags((0..options.len()).map(|tag| tag == position).collect()),
                false => Label::Position(position),
            };
            self.add(Example::of(0, request, vec![Some(label)]), Vec::new(), &[]);
        }
        (first..self.cases.len()).collect()
    }

    pub(super) fn has_images(&self, case: usize) -> bool {
        !self.rows[self.cases[case].row].images.is_empty()
    }

    pub(super) fn label(&self, case: usize) -> Option<Label> {
        let Case { asked, label, .. } = &self.cases[case];
        label.map(|label| match asked.are_tags() {
            true => Label::Tags(self.tag_sets[label].clone()),
            false => Label::Position(label),
        })
    }

    /// How many of the cases, which have the same keys, are labelled with each key.
    pub(super) fn examples_of_each_key(&self, cases: &[usize]) -> Vec<usize> {
        let mut counts = vec![0; self.cases[cases[0]].asked.keys.len()];
        for label in cases.iter().filter_map(|&case| self.label(case)) {
            counts
                .iter_mut()
                .enumerate()
                .for_each(|(key, count)| *count += usize::from(label.has(key)));
        }
        counts
    }

    /// A case as fits and evaluations take it.
    pub(super) fn decisions(
        &self,
        case: usize,
        weights: Vec<f64>,
        raw: Option<RawScores>,
    ) -> Vec<Decision> {
        let Case { row, group, asked, .. } = &self.cases[case];
        let Row { name, state, .. } = &self.rows[*row];
        let (origin, asked) =
            (Origin { name, group: *group, state }, (&*asked.id, asked.question.clone()));
        Decision::of_answer(origin, asked, self.label(case).as_ref(), weights, raw)
    }

    fn intern(&mut self, id: &str, question: &Question) -> Arc<Asked> {
        let fingerprint = Scope::Question.fingerprint(question);
        let asked =
            self.questions.entry((id.to_owned(), fingerprint.clone())).or_insert_with(|| {
                let mut question = question.clone();
                if let Question::Choice { options, .. } | Question::Tags { options, .. } =
                    &mut question
                {
                    options.sort_unstable_keys();
                }
                let (pool, keys) = (Scope::Pool.fingerprint(&question), question.keys());
                Arc::new(Asked {
                    id: id.to_owned(),
                    question: question.into(),
                    fingerprint,
                    pool,
                    keys,
                })
            });
        asked.clone()
    }
}
