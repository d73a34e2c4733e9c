//! A learned question's classifier: a linear function of hidden states.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::hidden::Feature;
use crate::scoring::log_sum_exp;
use crate::{Error, Question, ensure};

/// Far beyond any fitted number, and small enough that no sum of products overflows.
const MAX_NUMBER: f64 = 1e12;

/// Gives each candidate the score `weights · inputs + bias`, where the inputs are the features'
/// vectors, each [`normalise`]d. Candidates are in the order of [`stored_order`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    /// The question's id when it was learned. It is there for people, and never matched.
    pub name: String,
    /// The fingerprint of the question's type and criteria, which tells a near match.
    pub pool: String,
    pub features: Arc<[Feature]>,
    /// None if the head answers alone.
    #[serde(rename = "leaning")]
    pub stacking: Option<Stacking>,
    pub biases: Vec<f64>,
    /// One for each input.
    #[serde(with = "floats")]
    pub centres: Vec<f32>,
    /// One for each input.
    #[serde(with = "floats")]
    pub scales: Vec<f32>,
    /// For each candidate, one for each input.
    #[serde(with = "floats")]
    pub weights: Vec<f32>,
}

/// The part that the zero-shot answer plays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stacking {
    /// So many times its zero-shot score is added to each candidate's.
    #[serde(rename = "lean")]
    pub weight: f64,
    /// The candidates that had no example, in rising order. Each has the probability that the
    /// zero-shot answer gives it, and the others share the rest.
    pub unseen: Vec<usize>,
    /// For that probability, this multiplies the zero-shot scores.
    pub sharpness: f64,
    /// And this is then taken from those of the unseen.
    pub handicap: f64,
}

impl Stacking {
    /// Changes the scores that came from hidden states.
    pub fn apply(&self, scores: &mut [f64], zero_shot: &[f64]) {
        scores.iter_mut().zip(zero_shot).for_each(|(score, it)| *score += self.weight * it);
        if self.unseen.is_empty() {
            return;
        }
        let is_seen = |candidate: &usize| self.unseen.binary_search(candidate).is_err();
        let seen: Vec<_> = (0..scores.len()).filter(is_seen).collect();
        let total = |all: &[f64]| log_sum_exp(&seen.iter().map(|&it| all[it]).collect::<Vec<_>>());
        let sharpened: Vec<_> = zero_shot.iter().map(|score| self.sharpness * score).collect();
        let shift = total(scores) - total(&sharpened) - self.handicap;
        self.unseen.iter().for_each(|&candidate| scores[candidate] = sharpened[candidate] + shift);
    }

    /// The same for tags, whose scores stand alone.
    pub fn apply_to_tags(&self, scores: &mut [f64], zero_shot: &[f64]) {
        scores.iter_mut().zip(zero_shot).for_each(|(score, it)| *score += self.weight * it);
        self.unseen
            .iter()
            .for_each(|&tag| scores[tag] = self.sharpness * zero_shot[tag] - self.handicap);
    }
}

/// Centres and scales each number of a feature's vector, and then gives it a length of one.
pub fn normalise(vector: &[f32], centres: &[f32], scales: &[f32]) -> Vec<f64> {
    let scaled = vector.iter().zip(centres).zip(scales);
    let mut scaled: Vec<_> = scaled
        .map(|((value, centre), &scale)| f64::from(value - centre) * f64::from(scale))
        .collect();
    let length = scaled.iter().map(|value| value * value).sum::<f64>().sqrt();
    scaled.iter_mut().for_each(|value| *value /= length.max(f64::EPSILON));
    scaled
}

/// The positions of a question's keys in an order that does not depend on how its options were
/// written.
pub fn stored_order(question: &Question) -> Vec<usize> {
    let keys = question.keys();
    let mut order: Vec<_> = (0..keys.len()).collect();
    if question.options().is_some() {
        order.sort_by_key(|&position| &keys[position]);
    }
    order
}

impl Head {
    pub fn needs_zero_shot(&self) -> bool {
        self.stacking.is_some()
    }

    /// For each of a question's tags, whether its zero-shot score plays a part.
    pub fn zero_shot_tags(&self, question: &Question) -> Vec<bool> {
        let order = stored_order(question);
        let mut asked =
            vec![self.stacking.as_ref().is_some_and(|it| it.weight != 0.0); order.len()];
        self.stacking.iter().flat_map(|it| &it.unseen).for_each(|&tag| asked[order[tag]] = true);
        asked
    }

    /// The scores that a vector for each feature gives, before any stacking, in the stored order.
    pub fn learned_scores(&self, vectors: &[Vec<f32>]) -> Vec<f64> {
        let width = self.centres.len() / self.features.len();
        let parts = vectors.iter().zip(self.centres.chunks(width)).zip(self.scales.chunks(width));
        let inputs =
            parts.flat_map(|((vector, centres), scales)| normalise(vector, centres, scales));
        let inputs: Vec<_> = inputs.collect();
        let score = |(weights, bias): (&[f32], &f64)| {
            bias + weights.iter().zip(&inputs).map(|(&a, b)| f64::from(a) * b).sum::<f64>()
        };
        self.weights.chunks(self.centres.len()).zip(&self.biases).map(score).collect()
    }

    /// The scores in the order of `question.keys()`, as `zero_shot` is. That is read only for stacking.
    pub fn scores(&self, question: &Question, vectors: &[Vec<f32>], zero_shot: &[f64]) -> Vec<f64> {
        let (order, mut stored) = (stored_order(question), self.learned_scores(vectors));
        if let Some(stacking) = &self.stacking {
            let zero_shot: Vec<_> = order.iter().map(|&position| zero_shot[position]).collect();
            match question {
                Question::Tags { .. } => stacking.apply_to_tags(&mut stored, &zero_shot),
                _ => stacking.apply(&mut stored, &zero_shot),
            }
        }
        let mut scores = vec![0.0; order.len()];
        order.into_iter().zip(stored).for_each(|(position, score)| scores[position] = score);
        scores
    }

    /// Refuses a head that no model could use.
    pub(super) fn check(&self) -> Result<(), Error> {
        let (inputs, candidates) = (self.centres.len(), self.biases.len());
        let unseen = self.stacking.as_ref().map_or(&[][..], |stacking| &stacking.unseen);
        let is_in_shape = inputs > 0
            && inputs.is_multiple_of(self.features.len())
            && (self.scales.len(), self.weights.len()) == (inputs, inputs * candidates)
            && unseen.len() < candidates
            && unseen.is_sorted_by(|a, b| a < b)
            && unseen.iter().all(|&candidate| candidate < candidates);
        let floats = [&self.centres, &self.scales, &self.weights].into_iter().flatten();
        let stacking = self.stacking.iter().flat_map(|it| [it.weight, it.sharpness, it.handicap]);
        let numbers = floats.map(|&it| f64::from(it)).chain(self.biases.iter().copied());
        let is_in_range = numbers.chain(stacking).all(|number| number.abs() <= MAX_NUMBER);
        let name = &self.name;
        ensure!(is_in_shape, "the head {name:?}: its lists of numbers do not match in length");
        ensure!(is_in_range, "the head {name:?}: it holds a number that is out of range");
        Ok(())
    }
}

/// Little-endian 32-bit floats in base64, at a third of the size of JSON numbers.
mod floats {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(floats: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: Vec<u8> = floats.iter().flat_map(|float| float.to_le_bytes()).collect();
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        match bytes.as_deref().map(<[u8]>::as_chunks) {
            Ok((floats, [])) => Ok(floats.iter().copied().map(f32::from_le_bytes).collect()),
            _ => Err(de::Error::custom("expected 32-bit floats in base64")),
        }
    }
}
