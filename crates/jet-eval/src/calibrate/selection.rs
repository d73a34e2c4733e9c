//! Chooses by cross-validation how much of an adjustment the labels support.

use itertools::{Itertools, iproduct};
use jet_core::QuestionKind;

use super::CalibrationOptions;
use super::adjustment::{Adjustment, Hyperparameters, Row, prior_offsets};
use super::mistakes::are_only_mistakes;
use crate::cross_validation::{cross_val_predict, group_k_fold};
use crate::groups::{MIN_ROWS, design_effect, members};
use crate::prediction::{Prediction, log_loss, recall, sure_gain};
use crate::target::Target;

const FOLDS: usize = 5;
const SEED: u64 = 1;
const PRIOR_SHARES: [f64; 3] = [0.0, 0.5, 1.0];
const PENALTIES: [Option<f64>; 4] = [None, Some(10.0), Some(2.0), Some(0.3)];

/// The rows that get one adjustment.
pub(super) struct Group {
    pub rows: Vec<Row>,
    /// Whether the rows have the same keys, without which there are no offsets.
    pub shares_keys: bool,
    pub kind: QuestionKind,
    pub target: Target,
    /// The temperature to expect before any label is seen.
    pub usual_temperature: f64,
}

/// An adjustment and the reason for it.
#[derive(Debug)]
pub(crate) struct Choice {
    pub adjustment: Adjustment,
    pub basis: Basis,
}

#[derive(Debug)]
pub(crate) enum Basis {
    LabelFree,
    TooFewLabels,
    OnlyMistakes,
    /// The labelled rows in their order: unadjusted, and under fits that had not seen them.
    CrossValidated {
        before: Vec<Prediction>,
        after: Vec<Prediction>,
    },
}

impl Choice {
    /// What the profile does, in a few words.
    pub fn kept(&self) -> &'static str {
        let has_offsets = !self.adjustment.offsets.is_empty();
        match self.basis {
            Basis::TooFewLabels => "nothing: too few labels",
            Basis::OnlyMistakes => "nothing: only mistakes",
            Basis::LabelFree if has_offsets => "prior removed",
            Basis::CrossValidated { .. } if has_offsets => "temperature, offsets",
            Basis::CrossValidated { .. } if self.adjustment == Adjustment::NONE => {
                "nothing: no gain"
            }
            _ => "temperature",
        }
    }
}

type Trial = (Hyperparameters, Vec<Prediction>);

impl Group {
    pub fn choose(&self, options: CalibrationOptions) -> Choice {
        let (all, is_multiclass) =
            (self.rows.iter().collect_vec(), self.target == Target::Multiclass);
        let labelled = all.iter().filter_map(|&row| Some((row, row.label.as_ref()?))).collect_vec();
        if options.label_free && is_multiclass {
            let offsets = if self.shares_keys { prior_offsets(&all) } else { Vec::new() };
            let adjustment = Adjustment { temperature: self.usual_temperature, offsets };
            return Choice { adjustment, basis: Basis::LabelFree };
        }
        if labelled.len() < MIN_ROWS {
            return Choice { adjustment: Adjustment::NONE, basis: Basis::TooFewLabels };
        }
        if is_multiclass && are_only_mistakes(&labelled, self.kind, options.corrected) {
            return Choice { adjustment: Adjustment::NONE, basis: Basis::OnlyMistakes };
        }
        let mut groups = labelled.iter().map(|(row, _)| row.group).collect_vec();
        if members(&groups).len() < MIN_ROWS {
            // Too few to hold any out.
            groups = (0..groups.len()).collect();
        }
        let folds = group_k_fold(&groups, FOLDS, is_multiclass.then_some(SEED));
        let trial = |how| {
            let predictions = cross_val_predict(&folds, |fold| {
                // Rows with no label still tell which keys the model favours.
                let unlabelled = self.rows.iter().filter(|row| row.label.is_none());
                let rows = fold.train.iter().map(|&row| labelled[row].0).chain(unlabelled);
                let (fit, rows) =
                    (Adjustment::fit(&rows.collect_vec(), how, self.usual_temperature), &labelled);
                move |row: usize| {
                    Prediction::new(self.target, &fit.apply(&rows[row].0.scores), rows[row].1)
                }
            });
            (how, predictions)
        };
        let unchanged = trial(Hyperparameters::Unchanged);
        let before = unchanged.1.clone();
        let (how, after) = match self.target {
            Target::Multiclass => self.best_multiclass(unchanged, trial, design_effect(&groups)),
            Target::Multilabel => lower_loss(unchanged, trial(Hyperparameters::Multilabel)),
        };
        let adjustment = Adjustment::fit(&all, how, self.usual_temperature);
        Choice { adjustment, basis: Basis::CrossValidated { before, after } }
    }

    fn best_multiclass(
        &self,
        unchanged: Trial,
        trial: impl Fn(Hyperparameters) -> Trial,
        copies: f64,
    ) -> Trial {
        let temperature = trial(Hyperparameters::Multiclass { prior_share: 0.0, penalty: None });
        let with_offsets = iproduct!(PRIOR_SHARES, PENALTIES)
            .filter(|&(share, penalty)| self.shares_keys && (share > 0.0 || penalty.is_some()))
            .map(|(prior_share, penalty)| {
                trial(Hyperparameters::Multiclass { prior_share, penalty })
            });
        // The best of many looks a little better by luck, and offsets can change answers. So they must
        // win by more than noise, which few rows and copies understate, and lose no answers.
        let errors = (1.0 + 25.0 * copies / unchanged.1.len() as f64) * copies.sqrt();
        let beats = |(_, new): &Trial, (_, old): &Trial| {
            sure_gain(new, old, errors) > 0.0
                && recall(new).selection_score() >= recall(old).selection_score()
        };
        match with_offsets.reduce(lower_loss) {
            Some(best) if beats(&best, &unchanged) && beats(&best, &temperature) => best,
            _ if sure_gain(&unchanged.1, &temperature.1, 1.0) > 0.0 => unchanged,
            // A temperature changes no answer, and what it saves lies in a few confident mistakes,
            // which a small sample may lack. So it is the default.
            _ => temperature,
        }
    }
}

fn lower_loss(first: Trial, second: Trial) -> Trial {
    if log_loss(&second.1) < log_loss(&first.1) { second } else { first }
}
