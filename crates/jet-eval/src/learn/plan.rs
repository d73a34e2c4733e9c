//! Which cases are learned together, and which of them the model is to read.

use itertools::Itertools;
use jet_core::profile::Scope;
use jet_core::{Error, Request};

use super::{Dataset, FeatureRequest};
use crate::Example;
use crate::calibrate::too_few_rows;
use crate::case::Case;
use crate::groups::{MIN_ROWS, frequent};

/// A zero-shot answer costs a pass for each option, and its few coefficients need no more rows than
/// this over the number of options.
const ZERO_SHOT_CANDIDATES: usize = 1000;
const FEWEST_ZERO_SHOT_ROWS: usize = 30;
/// So many labels settle which hidden states to read. Of further rows, only those are read.
const MOST_LABELS_TO_CHOOSE_BY: usize = 1000;

/// How to learn.
#[derive(Debug, Clone, Copy)]
pub struct PlanOptions {
    /// Whether rare questions that differ only in their instructions share one task.
    pub pool: bool,
    /// Whether the labels are answers that a person has corrected.
    pub corrected: bool,
    /// The most unlabelled rows of each question that are read.
    pub unlabelled: usize,
}

/// What is to be learned from a dataset.
pub struct TrainingPlan {
    pub(super) tasks: Vec<Task>,
    pub(super) options: PlanOptions,
}

/// The cases of one question, or of one pool. With no scope, they are one type's rare questions, which
/// get a temperature and no head.
pub(super) struct Task {
    pub scope: Option<Scope>,
    /// The labelled ones first. Each kind is in a random order that is the same in every run, with
    /// copies side by side.
    pub cases: Vec<Case>,
    /// How many of them, from the first, have labels, and how many are asked zero-shot.
    pub labels: usize,
    pub zero_shot: usize,
    /// How many different texts the labelled rows hold, if too few to hold some out.
    pub few_texts: Option<usize>,
    pub unlabelled_left_out: usize,
    /// Each option's own text as an example of it, which is worth about as much as a real one.
    pub option_examples: Vec<Case>,
}

impl TrainingPlan {
    pub fn new(dataset: &Dataset, options: PlanOptions) -> Result<Self, Error> {
        let mut dataset = dataset.clone();
        dataset.find_copies();
        let (mut tasks, mut rest) = (Vec::new(), dataset.cases.clone());
        let scopes = [Some(Scope::Question), Some(Scope::Pool), None];
        for scope in scopes.into_iter().filter(|&it| options.pool || it != Some(Scope::Pool)) {
            let groups;
            (groups, rest) = frequent(rest, |Case { asked, .. }| match scope {
                Some(scope) => scope.fingerprint(&asked.question),
                None => asked.kind.to_string(),
            });
            tasks.extend(groups.into_iter().map(|it| Task::new(&mut dataset, scope, it, options)));
        }
        if tasks.is_empty() { Err(too_few_rows()) } else { Ok(Self { tasks, options }) }
    }

    /// What must be known before a head can be chosen.
    pub fn feature_request(&self) -> FeatureRequest {
        let tasks = || self.tasks.iter();
        let cases =
            tasks().flat_map(|it| it.cases[..it.read_first()].iter().chain(&it.option_examples));
        let zero_shot = tasks().flat_map(|it| &it.cases[..it.zero_shot]).cloned().collect();
        FeatureRequest { cases: cases.cloned().collect(), zero_shot, features: None }
    }
}

impl Task {
    fn new(
        dataset: &mut Dataset,
        scope: Option<Scope>,
        mut cases: Vec<Case>,
        options: PlanOptions,
    ) -> Self {
        let labelled = cases.iter().filter(|case| case.label.is_some());
        let (labels, texts) = (labelled.clone().count(), labelled.unique_by(|it| it.group).count());
        let few_texts = Some(texts).filter(|&texts| texts < MIN_ROWS.min(labels));
        if few_texts.is_some() {
            // What tells such rows apart, as an amount may, can still be learned.
            cases.iter_mut().for_each(|case| case.group = case.row.index);
        }
        // By the row alone, so that its questions are sampled together and share their state.
        cases.sort_by_key(|case| {
            (case.label.is_none(), dataset.rows[case.group].hash, case.row.hash)
        });
        let kept = labels.saturating_add(options.unlabelled).max(MIN_ROWS).min(cases.len());
        let (unlabelled_left_out, keys) = (cases.len() - kept, cases[0].asked.keys.len());
        let mut zero_shot = (ZERO_SHOT_CANDIDATES / keys).max(FEWEST_ZERO_SHOT_ROWS);
        // With so few examples of each option, the profile will rest on the zero-shot answer.
        if labels < 2 * keys {
            zero_shot = zero_shot.max(labels.min(MOST_LABELS_TO_CHOOSE_BY));
        }
        cases.truncate(if scope.is_some() { kept } else { kept.min(zero_shot) });
        let (labels, zero_shot) = (labels.min(cases.len()), zero_shot.min(cases.len()));
        let option_examples = Vec::new();
        let mut task = Self {
            scope,
            cases,
            labels,
            zero_shot,
            few_texts,
            unlabelled_left_out,
            option_examples,
        };
        if task.sample().first().is_some_and(|case| case.row.images.is_empty()) {
            task.option_examples = task.add_options(dataset);
        }
        task
    }

    /// The labelled cases by which a head is chosen.
    pub fn sample(&self) -> &[Case] {
        let has_head = self.scope.is_some() && self.labels >= MIN_ROWS;
        &self.cases[..if has_head { self.labels.min(MOST_LABELS_TO_CHOOSE_BY) } else { 0 }]
    }

    pub fn labelled(&self) -> &[Case] {
        &self.cases[..self.labels]
    }

    pub fn labelled_zero_shot(&self) -> &[Case] {
        &self.cases[..self.labels.min(self.zero_shot)]
    }

    /// How many cases the model reads before a head is chosen.
    pub fn read_first(&self) -> usize {
        self.zero_shot.max(self.sample().len())
    }

    /// The keys of all the labels, in rising order.
    pub fn labelled_keys(&self) -> impl Iterator<Item = usize> {
        self.cases.iter().flat_map(|case| &case.label).flatten().copied().sorted()
    }

    /// The keys that no label has.
    pub fn unseen(&self) -> Vec<usize> {
        let seen = self.labelled_keys().dedup().collect_vec();
        (0..self.cases[0].asked.keys.len()).filter(|key| seen.binary_search(key).is_err()).collect()
    }

    /// Adds a row for each option or tag that is in some label, and returns their cases.
    fn add_options(&self, dataset: &mut Dataset) -> Vec<Case> {
        let (first, asked) = (dataset.cases.len(), &self.cases[0].asked);
        let Some(options) = asked.question.options() else { return Vec::new() };
        for key in self.labelled_keys().dedup() {
            let description = Some(options[key].clone()).filter(|it| !it.is_null());
            let state = description.unwrap_or_else(|| asked.keys[key].replace('_', " ").into());
            let request = Request::new(state).question(&asked.id, asked.question.clone());
            let labels = vec![Some(vec![key])];
            let example = Example { line: 0, sheet_row: None, id: None, request, labels };
            dataset.add(example, Vec::new(), &[]);
        }
        dataset.cases[first..].to_vec()
    }
}
