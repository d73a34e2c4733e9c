//! Chooses by cross-validation how much of an adjustment the labels support.

use itertools::{Itertools, iproduct};
use jet_core::QuestionKind;

use super::adjustment::{Adjustment, Hyperparameters, Row, prior_offsets};

use crate::cross_validation::{Fold, cross_val_predict, group_k_fold};
use crate::groups::{MIN_ROWS, design_effect, members};
use crate::prediction::{Prediction, log_loss, selection_score, sure_gain};
use crate::target::Target;

const FOLDS: usize = 5;
const SEED: u64 = 1;
const PRIOR_SHARES: [f64; 3] = [0.0, 0.5, 1.0];
const PENALTIES: [Option<f64>; 4] = [None, Some(10.0), Some(2.0), Some(0.3)];

/// How to calibrate.
#[derive(Debug, Clone, Copy, Default)]
pub struct CalibrationOptions {
    /// Let questions that are too rare for an entry of their own share one, if only their
    /// instructions differ.
    pub pool: bool,
    /// Whether the labels are the model's own answers, which a person has corrected.
    pub corrected: bool,
    /// Remove each candidate's prior, which takes the answers to be about equally common.
    pub label_free: bool,
}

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
    HeldOut(Vec<Prediction>, Vec<Prediction>),
}

impl Choice {
    /// What the profile does, in a few words.
    pub fn kept(&self) -> &'static str {
        let has_offsets = !self.adjustment.offsets.is_empty();
        match self.basis {
            Basis::TooFewLabels => "nothing: too few labels",
            Basis::OnlyMistakes => "nothing: only mistakes",
            Basis::LabelFree if has_offsets => "prior removed",
            Basis::HeldOut(..) if has_offsets => "temperature, offsets",
            Basis::HeldOut(..) if self.adjustment == Adjustment::NONE => "nothing: no gain",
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
        if is_multiclass && self.has_only_mistakes(options.corrected) {
            return Choice { adjustment: Adjustment::NONE, basis: Basis::OnlyMistakes };
        }
        let mut groups = labelled.iter().map(|(row, _)| row.group).collect_vec();
        if members(&groups).len() < MIN_ROWS {
            // Too few to hold any out.
            groups = (0..groups.len()).collect();
        }
        let folds = group_k_fold(&groups, FOLDS, is_multiclass.then_some(SEED));
        let fit = |rows: Vec<_>, how| Adjustment::fit(&rows, how, self.usual_temperature);
        let predict = |adjustment: &Adjustment, (row, label): (&Row, _)| {
            Prediction::new(self.target, &adjustment.apply(&row.scores), label)
        };
        let trial = |how| {
            let without = |fold: &Fold| {
                // Rows with no label still tell which keys the model favours.
                let unlabelled = self.rows.iter().filter(|row| row.label.is_none());
                let rows = fold.train.iter().map(|&row| labelled[row].0).chain(unlabelled);
                let (adjustment, labelled) = (fit(rows.collect(), how), &labelled);
                move |row: usize| predict(&adjustment, labelled[row])
            };
            (how, cross_val_predict(&folds, without))
        };
        let unchanged = trial(Hyperparameters::Unchanged);
        let before = unchanged.1.clone();
        let (how, after) = if is_multiclass {
            let with = |(prior_share, penalty)| {
                trial(Hyperparameters::Multiclass { prior_share, penalty })
            };
            let mut grid = iproduct!(PRIOR_SHARES, PENALTIES).map(with);
            let temperature = grid.next().expect("the grid starts with no offsets");
            let with_offsets = self.shares_keys.then(|| grid.reduce(lower_loss)).flatten();
            simplest_good(unchanged, temperature, with_offsets, design_effect(&groups))
        } else {
            lower_loss(unchanged, trial(Hyperparameters::Multilabel))
        };
        Choice { adjustment: fit(all, how), basis: Basis::HeldOut(before, after) }
    }
}

fn simplest_good(unchanged: Trial, scaled: Trial, shifted: Option<Trial>, copies: f64) -> Trial {
    // The best of many looks a little better by luck, and offsets can change answers. So they must win
    // by more than noise, which few rows and copies understate, and lose no answers.
    let errors = (1.0 + 25.0 * copies / unchanged.1.len() as f64) * copies.sqrt();
    let beats = |(_, new): &Trial, (_, old): &Trial| {
        sure_gain(new, old, errors) > 0.0 && selection_score(new) >= selection_score(old)
    };
    match shifted {
        Some(best) if beats(&best, &unchanged) && beats(&best, &scaled) => best,
        _ if sure_gain(&unchanged.1, &scaled.1, 1.0) > 0.0 => unchanged,
        // A temperature changes no answer, and what it saves lies in a few confident mistakes, which a
        // small sample may lack. So it is the default.
        _ => scaled,
    }
}

fn lower_loss(first: Trial, second: Trial) -> Trial {
    if log_loss(&second.1) < log_loss(&first.1) { second } else { first }
}
