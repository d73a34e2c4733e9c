//! One fit: the temperature and offsets that make the labels most likely.

use jet_core::scoring::{log_sum_exp, softmax};

use crate::minimise::minimise;

/// A fit stays within this factor of temperature one.
const TEMPERATURE_REACH: f64 = 1e3;

/// One decision's raw scores. Rows that share offsets list their candidates in one order.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub scores: Vec<f64>,
    pub label: Option<usize>,
    /// The same for rows that are copies of each other.
    pub group: usize,
}

/// What a profile will do to scores. No offsets at all suits rows with different candidates.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Adjustment {
    pub temperature: f64,
    pub offsets: Vec<f64>,
}

impl Adjustment {
    pub const NONE: Self = Self { temperature: 1.0, offsets: Vec::new() };

    pub fn temperature_of(log_sharpness: f64) -> f64 {
        (-log_sharpness).exp().clamp(1.0 / TEMPERATURE_REACH, TEMPERATURE_REACH)
    }

    pub fn apply(&self, scores: &[f64]) -> Vec<f64> {
        shifted(scores, &self.offsets).map(|score| score / self.temperature).collect()
    }
}

/// What a fit may change, and what it is pulled towards.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recipe {
    /// The share of the label-free offsets to start from.
    pub prior_share: f64,
    /// How hard fitted offsets are held to that start. `None` holds them there exactly.
    pub stiffness: Option<f64>,
}

impl Recipe {
    pub const TEMPERATURE_ONLY: Self = Self { prior_share: 0.0, stiffness: None };

    /// Minimises the log loss of `sharpness * (score + prior offset) + bias`.
    ///
    /// The logarithm of the sharpness has a standard normal prior around `usual_temperature`. And
    /// one label in all is taken to be wrong, so that rows which are all right do not yield certainty.
    pub fn fit(self, rows: &[&Row], usual_temperature: f64) -> Adjustment {
        let mut offsets = Vec::new();
        if self.prior_share > 0.0 || self.stiffness.is_some() {
            offsets.extend(prior_offsets(rows).iter().map(|offset| offset * self.prior_share));
        }
        let labelled: Vec<_> = rows.iter().filter_map(|row| Labelled::of(row, &offsets)).collect();
        let usual = -usual_temperature.ln();
        let mut start = vec![0.0; 1 + self.stiffness.map_or(0, |_| offsets.len())];
        start[0] = usual;
        let stiffness = self.stiffness.unwrap_or_default();
        let best = minimise(|point| objective(point, &labelled, usual, stiffness), start);
        let temperature = Adjustment::temperature_of(best[0]);
        for (offset, bias) in offsets.iter_mut().zip(&best[1..]) {
            *offset += bias * temperature;
        }
        Adjustment { temperature, offsets }
    }
}

/// A labelled row under the offsets that a fit starts from.
struct Labelled {
    scores: Vec<f64>,
    label: usize,
    /// The likeliest other answer, which gets the doubt about the label.
    rival: usize,
}

impl Labelled {
    fn of(row: &Row, offsets: &[f64]) -> Option<Self> {
        let label = row.label?;
        let scores: Vec<_> = shifted(&row.scores, offsets).collect();
        let others = (0..scores.len()).filter(|&other| other != label);
        let rival = others.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(label);
        Some(Self { scores, label, rival })
    }
}

/// The penalised loss and its gradient. `point` is the log of the sharpness, then any biases.
fn objective(point: &[f64], labelled: &[Labelled], usual: f64, stiffness: f64) -> (f64, Vec<f64>) {
    let (sharpness, biases) = (point[0].exp(), &point[1..]);
    let mut gradient = vec![point[0] - usual];
    gradient.extend(biases.iter().map(|bias| stiffness * bias));
    let mut loss =
        (gradient[0].powi(2) + stiffness * biases.iter().map(|b| b * b).sum::<f64>()) / 2.0;
    let doubt = 1.0 / (labelled.len() + 2) as f64;
    for &Labelled { ref scores, label, rival } in labelled {
        let sharpened: Vec<_> = scores.iter().map(|score| sharpness * score).collect();
        let logits: Vec<_> = shifted(&sharpened, biases).collect();
        loss += log_sum_exp(&logits) - (1.0 - doubt) * logits[label] - doubt * logits[rival];
        let mut excess = softmax(&logits);
        excess[label] -= 1.0 - doubt;
        excess[rival] -= doubt;
        gradient[0] += excess.iter().zip(&sharpened).map(|(e, score)| e * score).sum::<f64>();
        gradient[1..].iter_mut().zip(&excess).for_each(|(slope, excess)| *slope += excess);
    }
    (loss, gradient)
}

/// The offsets that give every candidate the same mean score over `rows`. They sum to zero.
pub(super) fn prior_offsets(rows: &[&Row]) -> Vec<f64> {
    let means: Vec<f64> = (0..rows[0].scores.len())
        .map(|i| rows.iter().map(|row| row.scores[i]).sum::<f64>() / rows.len() as f64)
        .collect();
    let centre = means.iter().sum::<f64>() / means.len() as f64;
    means.iter().map(|mean| centre - mean).collect()
}

fn shifted(scores: &[f64], offsets: &[f64]) -> impl Iterator<Item = f64> {
    scores.iter().enumerate().map(|(i, score)| score + offsets.get(i).unwrap_or(&0.0))
}
