//! Everything that `jet eval` reports.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use jet_core::{Error, Question, QuestionKind};
use serde::Serialize;
use serde_json::Value;

use crate::Run;
use crate::baseline::{Comparison, compare};
use crate::case::Quote;
use crate::groups::group_by;
use crate::metrics::{Counts, Graded, Metrics, Outcome, auroc, outcomes};
use crate::recall::Recall;
use crate::text::{excerpt, excerpt_of, invalid, text_of};

/// The share of wrong answers that is accepted by default among those decided automatically.
pub const ERROR_RATE: f64 = 0.05;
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
    pub failed: usize,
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

#[derive(Debug, Serialize)]
pub(crate) struct TagMetrics {
    /// How many labels have the tag, and how many answers.
    pub labelled: usize,
    pub answered: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    pub auroc: Option<f64>,
}

/// Sparse, because a question may have thousands of keys.
#[derive(Debug, Serialize)]
pub(crate) struct Confusion {
    /// The keys that occur as a label or as an answer, in the question's order.
    pub keys: Vec<String>,
    pub cells: Vec<ConfusionCell>,
    /// By position in `keys`.
    #[serde(skip)]
    pub recall: Recall<usize>,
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
    row: Quote,
    instructions: String,
    expected: String,
    answered: String,
    #[serde(rename = "weight")]
    probability: Option<f64>,
}

impl Evaluation {
    /// The share of a question's labelled answers that are right. Serialise it for the other figures.
    pub fn accuracy(&self, question_id: &str) -> Option<f64> {
        Some(self.questions.get(question_id)?.metrics.accuracy.value)
    }

    /// The same for every question that has labels, with its id.
    pub fn accuracies(&self) -> impl Iterator<Item = (&str, f64)> {
        self.questions.iter().map(|(id, result)| (id.as_str(), result.metrics.accuracy.value))
    }

    /// Measures the labelled decisions. `error_rate` is the share of wrong answers that the user
    /// accepts among automatic ones.
    pub fn new(run: &Run, error_rate: f64) -> Result<Self, Error> {
        let all =
            run.decisions.iter().filter_map(|it| Graded::new(&it.case, &it.answer)).collect_vec();
        if all.is_empty() {
            return Err(invalid("no labelled row was answered, so there is nothing to measure"));
        }
        let mut questions = IndexMap::new();
        for ((id, kind), rows) in group_by(&all, |it| (&it.case.asked.id, it.case.asked.kind)) {
            // Rows may use one id for questions of different types.
            let mut name = id.clone();
            while questions.contains_key(&name) {
                name = format!("{name} ({kind})");
            }
            questions.insert(name, QuestionResult::new(&rows, error_rate));
        }
        let of_type = |(kind, rows): (_, Vec<_>)| (kind, Metrics::new(&rows, error_rate));
        Ok(Self {
            version: FORMAT_VERSION,
            model: run.model.clone(),
            decisions: all.len(),
            failed: run.failed,
            error_rate,
            questions,
            types: group_by(&all, |it| it.case.asked.kind).into_iter().map(of_type).collect(),
            against: compare(&run.decisions),
        })
    }
}

impl QuestionResult {
    fn new(rows: &[&Graded], error_rate: f64) -> Self {
        let (outcomes, counts) = (outcomes(rows), Counts::by_key(rows));
        let of_tag = |(tag, own): (Option<&str>, Vec<&Outcome>)| {
            let counts = counts.get(&(own[0].case.asked.id.as_str(), tag?)).copied();
            let auroc = auroc(&own).filter(|_| !rows[0].is_from_table);
            Some((tag?.to_owned(), TagMetrics::new(counts.unwrap_or_default(), auroc)))
        };
        let wrong = outcomes.iter().filter(|it| !it.is_right());
        let surest = wrong.sorted_by(|a, b| b.top_probability().total_cmp(&a.top_probability()));
        let mistakes = surest.map(|it| Mistake::new(it, rows[0].has_top_probability()));
        let mut instructions = rows.iter().map(|it| it.case.asked.question.instructions());
        Self {
            kind: rows[0].case.asked.kind,
            metrics: Metrics::new(rows, error_rate),
            tags: group_by(outcomes.clone(), |it| it.tag).into_iter().filter_map(of_tag).collect(),
            confusion: Confusion::new(&outcomes),
            mistakes: mistakes.take(MISTAKES_KEPT).collect(),
            instructions: instructions.all_equal_value().ok().map(|it| excerpt_of(it, 200)),
        }
    }
}

impl TagMetrics {
    pub fn new(counts @ Counts { labelled, answered, .. }: Counts, auroc: Option<f64>) -> Self {
        let (precision, recall, f1) = (counts.precision(), counts.recall(), counts.f1());
        Self { labelled, answered, precision, recall, f1, auroc }
    }
}

impl Confusion {
    fn new<'a>(outcomes: &[&'a Outcome]) -> Self {
        let both = |it: &&'a Outcome| [it.label, it.answer].map(|class| (it.key(class), class));
        let keys = outcomes.iter().flat_map(both).unique_by(|it| it.0).sorted_by_key(|it| it.1);
        let places: IndexMap<_, _> = keys.map(|(key, _)| key).zip(0..).collect();
        let pairs = outcomes.iter().map(|it| (places[it.key(it.label)], places[it.key(it.answer)]));
        let cell = |(rows, (expected, answered))| ConfusionCell { expected, answered, rows };
        Self {
            keys: places.keys().map(|&key| key.to_owned()).collect(),
            cells: pairs.clone().sorted().dedup_with_count().map(cell).collect(),
            recall: Recall::new(pairs.map(|(expected, answered)| (expected, expected == answered))),
        }
    }
}

impl Mistake {
    fn new(outcome: &Outcome, has_probability: bool) -> Self {
        let (row, question) = (&outcome.case.row, &outcome.case.asked.question);
        let describe = |class: usize| {
            let description = match question {
                Question::Choice { options, .. } => &options[class],
                Question::Score { levels, .. } => &levels[class],
                _ => &Value::Null,
            };
            match outcome.tag {
                Some(tag) => format!("{}{tag}", ["", "not "][class]),
                None if description.is_null() => outcome.key(class).to_owned(),
                None => format!("{}: {}", outcome.key(class), text_of(description)),
            }
        };
        Self {
            row: row.quote.clone(),
            instructions: excerpt_of(question.instructions(), 200),
            expected: excerpt(&describe(outcome.label), 80),
            answered: excerpt(&describe(outcome.answer), 80),
            probability: has_probability.then(|| outcome.top_probability()),
        }
    }
}
