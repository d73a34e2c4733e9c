//! An answer beside its label, which is what every metric counts.

use jet_core::QuestionKind;
use jet_core::scoring::{first_mode, mean_level};

use crate::answers::Checked;
use crate::case::Case;
use crate::target::{Label, Problem};

pub(crate) struct Graded<'a> {
    pub case: &'a Case,
    pub label: &'a Label,
    pub answer: Label,
    pub is_from_table: bool,
    /// One, or one for each tag.
    pub outcomes: Vec<Outcome<'a>>,
}

/// A graded [`Problem`]. `label` and `answer` are positions in `probabilities`.
pub(crate) struct Outcome<'a> {
    pub case: &'a Case,
    pub tag: Option<&'a str>,
    pub probabilities: Vec<f64>,
    pub label: usize,
    pub answer: usize,
}

impl<'a> Graded<'a> {
    /// None if the case has no label.
    pub fn new(case: &'a Case, answer: &Checked) -> Option<Self> {
        let (label, target) = (case.label.as_ref()?, case.asked.target);
        let outcome = |Problem { tag, values: probabilities, class }| {
            let (tag, answer) = (tag.map(|tag| &*case.asked.keys[tag]), first_mode(&probabilities));
            Some(Outcome { case, tag, probabilities, label: class?, answer })
        };
        let problems = target.split(&answer.probabilities, Some(label), |yes| 1.0 - yes);
        Some(Self {
            case,
            label,
            answer: target.predict(&answer.probabilities),
            is_from_table: answer.is_from_table,
            outcomes: problems.into_iter().filter_map(outcome).collect(),
        })
    }

    pub fn is_right(&self) -> bool {
        self.answer == *self.label
    }

    /// A table's confidence gives back the answer's probability for these types alone.
    pub fn has_top_probability(&self) -> bool {
        !self.is_from_table
            || matches!(self.case.asked.kind, QuestionKind::Noul | QuestionKind::Choice)
    }
}

pub(crate) fn outcomes<'a, 'b>(rows: &[&'a Graded<'b>]) -> Vec<&'a Outcome<'b>> {
    rows.iter().flat_map(|row| &row.outcomes).collect()
}

impl<'a> Outcome<'a> {
    pub fn is_right(&self) -> bool {
        self.label == self.answer
    }

    pub fn top_probability(&self) -> f64 {
        self.probabilities[self.answer]
    }

    pub fn key(&self, class: usize) -> &'a str {
        if self.tag.is_some() { ["true", "false"][class] } else { &self.case.asked.keys[class] }
    }

    pub fn log_loss(&self) -> f64 {
        // The floor keeps one impossible label from making the mean infinite.
        self.probabilities[self.label].max(f64::EPSILON).recip().ln()
    }

    pub fn squared_error(&self) -> f64 {
        let miss = |(class, p): (usize, &f64)| (p - f64::from(class == self.label)).powi(2);
        self.probabilities.iter().enumerate().map(miss).sum()
    }

    pub fn level_error(&self) -> f64 {
        (mean_level(&self.probabilities) - self.label as f64).abs()
    }
}
