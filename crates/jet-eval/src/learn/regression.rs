//! Fits the chosen ridge regression on all of a task's labels.

use std::io;

use itertools::Itertools;
use jet_core::hidden::Feature;
use jet_core::profile::normalise;
use ndarray::{Array1, Array2, Axis, s};

use super::ridge::Ridge;

use super::training_set::TrainingSet;

/// A regression's time grows with the cube of its rows, and its memory with the square. More rows
/// are dealt into parts, whose regressions are averaged.
const MOST_ROWS_IN_A_PART: usize = 2500;
/// Keeps a number that hardly varies from being magnified without end.
const LEAST_DEVIATION: f32 = 1e-3;

/// A row's outputs are `inputs · weights + intercepts`.
pub(super) struct Regression {
    /// One for each feature.
    pub scalings: Vec<Scaling>,
    pub weights: Array2<f32>,
    pub intercepts: Array1<f64>,
    /// Each labelled row's outputs, had its group been left out.
    pub held_out: Array2<f64>,
}

impl Regression {
    pub fn fit(all: &TrainingSet, read: &[Feature], penalty: f64) -> io::Result<Self> {
        let (count, groups) = (all.len().div_ceil(MOST_ROWS_IN_A_PART), all.groups());
        let start = |part: usize| {
            let even = all.len() * part / count;
            let splits_no_group = |&row: &usize| row == 0 || groups.get(row) != groups.get(row - 1);
            (even..=all.len()).take(MOST_ROWS_IN_A_PART / 4).find(splits_no_group).unwrap_or(even)
        };
        let part = |it| all.with_options(start(it)..start(it + 1));
        let scaling = |&feature| part(0).vectors(feature).map(|vectors| Scaling::fit(&vectors));
        let scalings: Vec<_> = read.iter().map(scaling).try_collect()?;
        let (width, features) = (scalings[0].centres.len(), scalings.len());
        let inputs = |part: &TrainingSet| {
            let mut inputs = Array2::zeros((part.len(), width * features));
            for (index, mut block) in inputs.axis_chunks_iter_mut(Axis(1), width).enumerate() {
                block.assign(&scalings[index].apply(part.vectors(read[index])?));
            }
            io::Result::Ok(inputs)
        };

        let classes = all.classes.len();
        let (mut weights, mut intercepts) =
            (Array2::zeros((width * features, classes)), Array1::zeros(classes));
        let mut fits = Vec::new();
        for part in (0..count).map(part) {
            let (inputs, targets) = (inputs(&part)?, part.targets());
            let gram = inputs.dot(&inputs.t()) / features as f32;
            let ridge = Ridge::fit(&gram, &targets, &part.groups(), penalty);
            let own_weights = inputs.t().dot(&ridge.duals.mapv(|it| it as f32)) / features as f32;
            weights += &own_weights;
            intercepts += &ridge.intercepts();
            fits.push((part, own_weights, ridge.intercepts(), ridge.held_out(&[])));
        }
        // Only its own part has seen a row.
        let mut held_out = Array2::zeros((all.len(), classes));
        for (index, (part, own_weights, own_intercepts, own)) in fits.into_iter().enumerate() {
            let others = inputs(&part)?.dot(&(&weights - own_weights)).mapv(f64::from);
            let outputs = (others + (&intercepts - own_intercepts) + own) / count as f64;
            let rows = start(index)..start(index + 1);
            held_out.slice_mut(s![rows.clone(), ..]).assign(&outputs.slice(s![..rows.len(), ..]));
        }
        let (weights, intercepts) = (weights / count as f32, intercepts / count as f64);
        Ok(Self { scalings, weights, intercepts, held_out })
    }
}

/// Puts a feature's vectors on the scale at which a head reads them.
pub(crate) struct Scaling {
    pub centres: Vec<f32>,
    pub scales: Vec<f32>,
}

impl Scaling {
    /// Divides each number by the square root of its deviation. A few numbers vary far more than the
    /// rest, and tell more too, but not as much more.
    pub fn fit(vectors: &Array2<f32>) -> Self {
        let centres = (vectors.sum_axis(Axis(0)) / vectors.nrows() as f32).to_vec();
        let scale = |deviation: &f32| deviation.max(LEAST_DEVIATION).sqrt().recip();
        Self { centres, scales: vectors.std_axis(Axis(0), 0.0).iter().map(scale).collect() }
    }

    pub fn apply(&self, mut vectors: Array2<f32>) -> Array2<f32> {
        for mut row in vectors.outer_iter_mut() {
            let inputs = normalise(&row.to_vec(), &self.centres, &self.scales);
            row.iter_mut().zip(inputs).for_each(|(value, input)| *value = input as f32);
        }
        vectors
    }
}
