//! One fit: the temperature and offsets that make the labels most likely.

use std::iter::zip;

use itertools::Itertools;

use crate::logistic::{self, Prior, Sample};
use crate::prediction::mean;
use crate::target::{Label, Target};

/// A fit stays within this factor of temperature one.
const TEMPERATURE_REACH: f64 = 1e3;

/// One answer's raw scores. Rows that share offsets list their keys in one order.
pub(super) struct Row {
    pub scores: Vec<f64>,
    pub label: Option<Label>,
    /// The same for rows that are copies of each other.
    pub group: usize,
}

/// What a profile will do to scores. No offsets at all suits rows with different keys.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Adjustment {
    pub temperature: f64,
    pub offsets: Vec<f64>,
}

/// What a fit may change, and what it is pulled towards.
#[derive(Debug, Clone, Copy)]
pub(super) enum Hyperparameters {
    Unchanged,
    Multiclass {
        /// The share of the label-free offsets to start from.
        prior_share: f64,
        /// How hard fitted offsets are held to that start. `None` holds them there exactly.
        penalty: Option<f64>,
    },
    /// Each tag's offset is drawn towards a common one. Most tags are rare, so their mean scores say
    /// nothing of a bias.
    Multilabel,
}

impl Adjustment {
    pub const NONE: Self = Self { temperature: 1.0, offsets: Vec::new() };

    pub fn apply(&self, scores: &[f64]) -> Vec<f64> {
        let shifted = |key| scores[key] + self.offsets.get(key).unwrap_or(&0.0);
        (0..scores.len()).map(|key| shifted(key) / self.temperature).collect()
    }

    pub(super) fn fit(rows: &[&Row], how: Hyperparameters, usual_temperature: f64) -> Self {
        let labelled = rows.iter().filter_map(|row| Some((&row.scores, row.label.as_ref()?)));
        let (keys, mut start) = (rows[0].scores.len(), Self::NONE);
        let (sharpness, biases) = match how {
            Hyperparameters::Unchanged => return start,
            Hyperparameters::Multiclass { prior_share, penalty } => {
                if prior_share > 0.0 || penalty.is_some() {
                    start.offsets = prior_offsets(rows).iter().map(|it| it * prior_share).collect();
                }
                let mut priors = vec![Prior::LogNormal(-usual_temperature.ln(), 1.0)];
                if let Some(penalty) = penalty {
                    priors.resize(1 + keys, Prior::Normal(0.0, penalty.sqrt().recip()));
                }
                let doubt = 1.0 / (labelled.clone().count() + 2) as f64;
                let samples =
                    labelled.map(|(scores, label)| smoothed(start.apply(scores), label[0], doubt));
                let found = logistic::fit(Target::Multiclass, &priors, &samples.collect_vec());
                (found[0], found[1..].to_vec())
            }
            Hyperparameters::Multilabel => {
                start.offsets = vec![0.0; keys];
                let mut priors = vec![Prior::LogNormal(0.0, 1.0), Prior::Normal(0.0, 3.0)];
                priors.resize(2 + keys, Prior::Normal(0.0, 1.0));
                let samples = labelled.map(|(scores, label)| Sample {
                    inputs: vec![scores.clone(), vec![1.0; keys]],
                    truth: (0..keys).map(|tag| f64::from(label.contains(&tag))).collect(),
                });
                let found = logistic::fit(Target::Multilabel, &priors, &samples.collect_vec());
                (found[0], found[2..].iter().map(|own| found[1] + own).collect())
            }
        };
        let temperature = sharpness.recip().clamp(1.0 / TEMPERATURE_REACH, TEMPERATURE_REACH);
        zip(&mut start.offsets, biases).for_each(|(offset, bias)| *offset += bias * temperature);
        Self { temperature, ..start }
    }
}

/// Label smoothing: the likeliest other key gets the `doubt`, so that rows which are all right do not
/// yield certainty.
fn smoothed(scores: Vec<f64>, label: usize, doubt: f64) -> Sample {
    let others = (0..scores.len()).filter(|&other| other != label);
    let runner_up = others.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(label);
    let mut truth = vec![0.0; scores.len()];
    truth[label] += 1.0 - doubt;
    truth[runner_up] += doubt;
    Sample { inputs: vec![scores], truth }
}

/// The offsets that give every key the same mean score over `rows`. They sum to zero.
pub(super) fn prior_offsets(rows: &[&Row]) -> Vec<f64> {
    let means = (0..rows[0].scores.len()).map(|key| mean(rows.iter().map(|row| row.scores[key])));
    let centre = mean(means.clone());
    means.map(|mean| centre - mean).collect()
}
