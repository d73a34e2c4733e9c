//! The three counts behind precision, recall and F1.

use indexmap::IndexMap;

use super::Graded;
use crate::target::Label;

/// Of one key, or summed over several. A share of no rows is absent.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counts {
    pub labelled: usize,
    pub answered: usize,
    /// Those that are both.
    pub right: usize,
}

impl Counts {
    /// Over all the keys of these labels and their answers.
    pub fn micro<'a>(rows: impl IntoIterator<Item = (&'a Label, &'a Label)>) -> Self {
        rows.into_iter().fold(Self::default(), |sum, (label, answer)| Self {
            labelled: sum.labelled + label.len(),
            answered: sum.answered + answer.len(),
            right: sum.right + label.iter().filter(|key| answer.contains(key)).count(),
        })
    }

    /// By question id and key, for the keys that occur in a label or an answer.
    pub fn by_key<'a>(rows: &[&Graded<'a>]) -> IndexMap<(&'a str, &'a str), Self> {
        let mut counts = IndexMap::<_, Self>::new();
        for Graded { case, label, answer, .. } in rows {
            let name = |key: &usize| (case.asked.id.as_str(), case.asked.keys[*key].as_str());
            for key in *label {
                let counts = counts.entry(name(key)).or_default();
                counts.labelled += 1;
                counts.right += usize::from(answer.contains(key));
            }
            answer.iter().for_each(|key| counts.entry(name(key)).or_default().answered += 1);
        }
        counts
    }

    pub fn precision(self) -> Option<f64> {
        share(self.right, self.answered)
    }

    pub fn recall(self) -> Option<f64> {
        share(self.right, self.labelled)
    }

    pub fn f1(self) -> Option<f64> {
        share(2 * self.right, self.labelled + self.answered)
    }

    pub fn f1_without(self, part: Self) -> Option<f64> {
        let rest = self.labelled + self.answered - part.labelled - part.answered;
        share(2 * (self.right - part.right), rest)
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
