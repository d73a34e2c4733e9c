//! Everything that `jet eval` reports.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jet_core::{Error, QuestionKind};
use serde::Serialize;
use serde_json::Value;

use crate::Run;
use crate::comparison::{Comparison, compare};
use crate::decision::{excerpt, text_of};
use crate::error::invalid;
use crate::metrics::tags::{self, TagMetrics};
use crate::metrics::{Case, Metrics, answers};
use crate::row_name::RowName;

const FORMAT_VERSION: u32 = 1;
const MISTAKES_KEPT: usize = 10;

/// The metrics of a run, by question and by type. It serialises to the output of `--json`.
#[derive(Debug, Serialize)]
pub struct Evaluation {
    version: u32,
    pub(crate) model: Option<String>,
    /// Labelled decisions.
    pub(crate) decisions: usize,
    /// Rows that got no answer.
    pub(crate) failed: usize,
    pub(crate) error_rate: f64,
    pub(crate) questions: IndexMap<String, QuestionResult>,
    pub(crate) types: BTreeMap<QuestionKind, Metrics>,
    /// By question, if there was another run to compare with.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) against: IndexMap<String, Comparison>,
}

#[derive(Debug, Serialize)]
pub(crate) struct QuestionResult {
    #[serde(rename = "type")]
    pub kind: QuestionKind,
    #[serde(flatten)]
    pub metrics: Metrics,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub tags: IndexMap<String, TagMetrics>,
    pub confusion: Confusion,
    pub mistakes: Vec<Mistake>,
    /// Present when every row asks the same thing.
    #[serde(skip)]
    pub instructions: Option<String>,
}

/// Sparse, because a question may have thousands of keys.
#[derive(Debug, Serialize)]
pub(crate) struct Confusion {
    /// The keys that occur as a label or as an answer, in the question's order.
    pub keys: Vec<String>,
    pub cells: Vec<ConfusionCell>,
}

/// `expected` and `answered` are positions in `Confusion::keys`.
#[derive(Debug, Serialize)]
pub(crate) struct ConfusionCell {
    pub expected: usize,
    pub answered: usize,
    pub rows: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Mistake {
    #[serde(flatten)]
    name: RowName,
    state: String,
    instructions: String,
    expected: String,
    answered: String,
    weight: Option<f64>,
}

impl Evaluation {
    /// Measures the labelled decisions. `error_rate` is the share of wrong answers that the user
    /// accepts among automatic ones.
    pub fn new(judged: &Run, error_rate: f64) -> Result<Self, Error> {
        let mut by_question = IndexMap::<_, Vec<Case>>::new();
        let mut by_type = BTreeMap::<_, Vec<Case>>::new();
        for case in judged.decisions.iter().filter_map(Case::of) {
            let kind = case.decision.question.kind();
            by_question.entry((case.decision.id.as_str(), kind)).or_default().push(case);
            by_type.entry(kind).or_default().push(case);
        }
        if by_type.is_empty() {
            return Err(invalid("no labelled row was answered, so there is nothing to measure"));
        }
        let mut questions = IndexMap::new();
        for ((id, kind), cases) in by_question {
            // Rows may use one id for questions of different types.
            let mut name = id.to_owned();
            while questions.contains_key(&name) {
                name = format!("{name} ({kind})");
            }
            questions.insert(name, QuestionResult::of(kind, &cases, error_rate));
        }
        Ok(Self {
            version: FORMAT_VERSION,
            model: judged.model.clone(),
            decisions: by_type.values().map(|cases| answers(cases).count()).sum(),
            failed: judged.failed,
            error_rate,
            questions,
            against: compare(&judged.decisions),
            types: by_type
                .into_iter()
                .map(|(kind, cases)| (kind, Metrics::of(kind, &cases, error_rate)))
                .collect(),
        })
    }
}

impl QuestionResult {
    fn of(kind: QuestionKind, cases: &[Case], error_rate: f64) -> Self {
        let mut wrong: Vec<_> = cases.iter().filter(|case| !case.is_right()).collect();
        wrong.sort_by(|a, b| b.top_weight().total_cmp(&a.top_weight()));
        let first = cases[0].decision.question.instructions();
        let asks_one_thing = cases.iter().all(|c| c.decision.question.instructions() == first);
        Self {
            kind,
            metrics: Metrics::of(kind, cases, error_rate),
            tags: tags::of_each(cases).into_iter().map(|((_, key), it)| (key.into(), it)).collect(),
            confusion: Confusion::of(cases),
            mistakes: wrong.into_iter().take(MISTAKES_KEPT).map(Mistake::of).collect(),
            instructions: asks_one_thing.then(|| instructions(&cases[0])),
        }
    }
}

impl Confusion {
    fn of(cases: &[Case]) -> Self {
        let mut keys = IndexMap::new();
        for case in cases {
            keys.entry(case.expected_key()).or_insert(case.label);
            keys.entry(case.answered_key()).or_insert(case.answer);
        }
        keys.sort_by(|_, a, _, b| a.cmp(b));
        let mut counts = BTreeMap::new();
        for case in cases {
            let [expected, answered] = [case.expected_key(), case.answered_key()]
                .map(|key| keys.get_index_of(key).expect("every key was entered above"));
            *counts.entry((expected, answered)).or_default() += 1;
        }
        Self {
            keys: keys.into_keys().map(str::to_owned).collect(),
            cells: counts
                .into_iter()
                .map(|((expected, answered), rows)| ConfusionCell { expected, answered, rows })
                .collect(),
        }
    }
}

impl Mistake {
    fn of(case: &Case) -> Self {
        let decision = case.decision;
        Self {
            name: decision.name.clone(),
            state: decision.state.clone(),
            instructions: instructions(case),
            expected: decision.describe(case.label),
            answered: decision.describe(case.answer),
            weight: decision.has_top_weight().then(|| case.top_weight()),
        }
    }
}

fn instructions(case: &Case) -> String {
    match case.decision.question.instructions() {
        Value::Null => String::new(),
        instructions => excerpt(&text_of(instructions), 200),
    }
}
