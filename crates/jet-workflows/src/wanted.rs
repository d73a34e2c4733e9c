//! The answer that a user is after: how probable it is for a row, and whether that is enough.

use jet_core::scoring::YES;
use jet_core::{Answer, Question, QuestionKind, Setting};

use crate::error::{Result, ensure};

pub(crate) struct Wanted {
    /// Among the question's keys. With none, it is a yes, a high score or any tag.
    positions: Vec<usize>,
    threshold: Option<f64>,
}

/// The keys, or a scale's levels.
pub(crate) fn answer_names(question: &Question) -> Vec<String> {
    match question {
        Question::Noul { .. } => vec!["yes".into(), "no".into()],
        Question::Score { levels, .. } => levels.iter().map(jet_formats::as_text).collect(),
        _ => question.keys(),
    }
}

/// A threshold that no answer can reach would let everything past a guard.
pub(crate) fn check_threshold(threshold: Option<f64>) -> Result<()> {
    let is_probability = threshold.is_none_or(|it| (0.0..=1.0).contains(&it));
    ensure!(is_probability, Setting::Threshold, " must be from 0 to 1");
    Ok(())
}

impl Wanted {
    /// `keys` are the values of `setting`.
    pub fn new(
        question: &Question,
        (setting, keys): (Setting, &[String]),
        threshold: Option<f64>,
        needs_keys: bool,
    ) -> Result<Self> {
        check_threshold(threshold)?;
        let names = answer_names(question);
        let (example, all) = (setting.set_to(&names[0]), names.join(", "));
        ensure!(!needs_keys || !keys.is_empty(), "say which answer you want, as in ", example);
        let mut positions = Vec::new();
        for given in keys {
            // A key may itself have a comma.
            let is_whole = names.contains(given);
            for key in given.split(|c| c == ',' && !is_whole).map(str::trim) {
                let exact = names.iter().position(|name| name == key);
                let loose = names.iter().position(|name| name.eq_ignore_ascii_case(key));
                ensure!(
                    loose.is_some(),
                    setting,
                    " {key:?} is none of the answers, which are {all}"
                );
                positions.extend(exact.or(loose));
            }
        }
        Ok(Self { positions, threshold })
    }

    /// Its probability, or a scale's score.
    pub fn value(&self, answer: &Answer) -> f64 {
        let all = answer.weights();
        let is_wanted = |at: &usize| self.positions.is_empty() || self.positions.contains(at);
        let wanted = (0..all.len()).filter(is_wanted).map(|position| all[position]);
        match (answer, self.positions.is_empty()) {
            (Answer::Tags { .. }, _) => wanted.fold(0.0, f64::max),
            (Answer::Score { score, .. }, true) => *score,
            (_, true) => all[0],
            (_, false) => wanted.sum(),
        }
    }

    pub fn is_met(&self, answer: &Answer) -> bool {
        match (answer.kind(), self.threshold) {
            (QuestionKind::Choice | QuestionKind::Score, None) => {
                self.positions.contains(&answer.chosen(YES)[0])
            }
            (_, threshold) => self.value(answer) >= threshold.unwrap_or(YES),
        }
    }
}
