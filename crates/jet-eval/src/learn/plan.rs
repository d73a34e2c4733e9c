//! Which cases are learned together, and which of them are worth a direct answer.

use std::sync::Arc;

use indexmap::IndexMap;
use jet_core::Error;
use jet_core::profile::Scope;

use super::dataset::{Asked, Dataset, FeatureRequest};
use crate::calibrate::too_few_rows;
use crate::folds::{self, MIN_ROWS};

/// A direct answer costs a pass for each option, and its few numbers need no more rows than this.
const DIRECT_CANDIDATES: usize = 1000;
const FEWEST_DIRECT_ROWS: usize = 30;
/// So many labels settle which hidden states to read. Of further rows, only those are read.
const MOST_LABELS_TO_CHOOSE_BY: usize = 1000;

/// How to learn.
#[derive(Debug, Clone, Copy)]
pub struct LearnOptions {
    /// As for a fit.
    pub pool: bool,
    /// Whether the labels are answers that a person has corrected.
    pub corrected: bool,
    /// The most unlabelled rows of each question that are read.
    pub unlabelled: usize,
}

/// What is to be learned from a study.
pub struct TrainingPlan {
    pub(super) dataset: Arc<Dataset>,
    pub(super) topics: Vec<Task>,
    pub(super) options: LearnOptions,
}

/// The cases of one question, of one pool, or of one type that fit neither.
pub(super) struct Task {
    pub scope: Option<Scope>,
    /// The labelled ones first. Each kind is in a random order that is the same in every run, with
    /// copies side by side.
    pub cases: Vec<usize>,
    /// How many of them, from the first, are asked directly.
    pub direct: usize,
    pub labels: usize,
    /// How many different texts the labelled rows hold, if too few to hold some out.
    pub few_texts: Option<usize>,
    pub unlabelled_left_out: usize,
    /// The cases whose states are the options themselves.
    pub options: Vec<usize>,
}

impl TrainingPlan {
    pub fn new(dataset: &Dataset, options: LearnOptions) -> Result<Self, Error> {
        let study = &mut dataset.clone();
        study.find_copies();
        let groups = |cases: Vec<usize>, name: fn(&Asked) -> String| {
            let mut groups = IndexMap::<_, Vec<_>>::new();
            for case in cases {
                groups.entry(name(&study.cases[case].asked)).or_default().push(case);
            }
            groups.into_values().partition::<Vec<_>, _>(|group| group.len() >= MIN_ROWS)
        };
        let (questions, rare) =
            groups((0..study.cases.len()).collect(), |asked| asked.fingerprint.clone());
        let (pools, rare) = match options.pool {
            true => groups(rare.concat(), |asked| asked.pool.clone()),
            false => (Vec::new(), rare),
        };
        let (types, _) = groups(rare.concat(), |asked| asked.question.kind().to_string());
        let scoped =
            [(Some(Scope::Question), questions), (Some(Scope::Pool), pools), (None, types)];
        let groups = scoped
            .into_iter()
            .flat_map(|(scope, groups)| groups.into_iter().map(move |cases| (scope, cases)));
        let topics: Vec<_> =
            groups.map(|(scope, cases)| Task::new(study, scope, cases, options)).collect();
        if topics.is_empty() {
            Err(too_few_rows())
        } else {
            Ok(Self { dataset: study.clone().into(), topics, options })
        }
    }

    /// What must be known before a head can be chosen.
    pub fn feature_request(&self) -> FeatureRequest {
        let mut needs =
            FeatureRequest { dataset: self.dataset.clone(), ..FeatureRequest::default() };
        for topic in &self.topics {
            needs.direct.extend(&topic.cases[..topic.direct]);
            needs.cases.extend(&topic.cases[..topic.direct.max(topic.sample().len())]);
            needs.cases.extend(&topic.options);
        }
        needs
    }
}

impl Task {
    /// The labelled cases by which a head is chosen.
    pub fn sample(&self) -> &[usize] {
        let has_head = self.scope.is_some() && self.labels >= MIN_ROWS;
        &self.cases[..if has_head { self.labels.min(MOST_LABELS_TO_CHOOSE_BY) } else { 0 }]
    }

    fn new(
        study: &mut Dataset,
        scope: Option<Scope>,
        mut cases: Vec<usize>,
        options: LearnOptions,
    ) -> Self {
        let labelled: Vec<_> =
            cases.iter().copied().filter(|&it| study.cases[it].label.is_some()).collect();
        let texts = folds::members(&study.groups(&labelled)).len();
        let few_texts = Some(texts).filter(|&texts| texts < MIN_ROWS.min(labelled.len()));
        if few_texts.is_some() {
            // What tells such rows apart, as an amount may, can still be learned.
            cases.iter().for_each(|&case| study.cases[case].group = study.cases[case].row);
        }
        // By the row alone, so that its questions are sampled together and share their state.
        let order = |&case: &usize| (study.cases[case].label.is_none(), study.draw(case));
        cases.sort_by_key(order);
        let labels = cases.partition_point(|&case| study.cases[case].label.is_some());
        let kept = (labels + options.unlabelled.min(cases.len())).max(MIN_ROWS).min(cases.len());
        let unlabelled_left_out = cases.split_off(kept).len();
        let candidates = study.cases[cases[0]].asked.keys.len();
        let mut direct = (DIRECT_CANDIDATES / candidates).max(FEWEST_DIRECT_ROWS);
        // With so few examples of each option, the profile will rest on the direct answer.
        if labels < 2 * candidates {
            direct = direct.max(labels.min(MOST_LABELS_TO_CHOOSE_BY));
        }
        cases.truncate(if scope.is_some() { kept } else { direct });
        let (direct, labels) = (direct.min(cases.len()), labels.min(cases.len()));
        let mut topic = Self {
            scope,
            cases,
            direct,
            labels,
            few_texts,
            unlabelled_left_out,
            options: Vec::new(),
        };
        if topic.sample().first().is_some_and(|&case| !study.has_images(case)) {
            let asked = study.cases[topic.cases[0]].asked.clone();
            let examples = study.examples_of_each_key(&topic.cases);
            let seen: Vec<_> = (0..examples.len()).filter(|&key| examples[key] > 0).collect();
            topic.options = study.add_options(&asked);
            topic.options.retain(|&case| {
                study.label(case).is_some_and(|it| seen.iter().any(|&key| it.has(key)))
            });
        }
        topic
    }
}
