//! The three counts behind precision, recall and F1.

use std::iter::Sum;

/// Of one class or tag, or summed over several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub labelled: usize,
    pub answered: usize,
    /// Those that are both.
    pub right: usize,
}

impl Counts {
    pub fn of_tag(is_labelled: bool, is_answered: bool) -> Self {
        let [labelled, answered, right] =
            [is_labelled, is_answered, is_labelled && is_answered].map(usize::from);
        Self { labelled, answered, right }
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

    pub fn without(self, part: Self) -> Self {
        Self {
            labelled: self.labelled - part.labelled,
            answered: self.answered - part.answered,
            right: self.right - part.right,
        }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, part| Self {
            labelled: all.labelled + part.labelled,
            answered: all.answered + part.answered,
            right: all.right + part.right,
        })
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
