//! Fits a recipe's regression on all of a topic's labels.

use std::io;
use std::ops::Range;

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::evidence::{Classes, Evidence};
use super::inputs::Scaling;
use super::recipe::Recipe;
use super::ridge::Ridge;
use super::store::FeatureStore;

/// A regression's time grows with the cube of its rows, and its memory with the square. More rows
/// are dealt into parts, whose regressions are averaged.
const MOST_ROWS_IN_A_PART: usize = 2500;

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
    pub fn fit(
        recipe: &Recipe,
        labelled: &Evidence,
        options: &Evidence,
        classes: &Classes,
        cache: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let (rows, count) = (labelled.len(), labelled.len().div_ceil(MOST_ROWS_IN_A_PART));
        let start = |part: usize| {
            let (even, groups) = (rows * part / count, &labelled.groups);
            let splits_no_group = |&row: &usize| row == 0 || groups.get(row) != groups.get(row - 1);
            (even..=rows).take(MOST_ROWS_IN_A_PART / 4).find(splits_no_group).unwrap_or(even)
        };
        let parts = (0..count).map(|part| start(part)..start(part + 1));
        let first = labelled.part(0..start(1), options);
        let scaling = |&feature| Ok(Scaling::of(&first.vectors(feature, cache)?));
        let scalings = recipe.features.iter().map(scaling).collect::<io::Result<Vec<_>>>()?;
        let inputs = |part: &Evidence| {
            let width = scalings[0].centres.len();
            let mut inputs = Array2::zeros((part.len(), width * scalings.len()));
            let blocks = inputs.axis_chunks_iter_mut(Axis(1), width);
            for ((&feature, scaling), mut block) in
                recipe.features.iter().zip(&scalings).zip(blocks)
            {
                block.assign(&scaling.apply(part.vectors(feature, cache)?));
            }
            io::Result::Ok(inputs)
        };
        let fit = |rows: Range<usize>| {
            let (part, share) = (labelled.part(rows.clone(), options), scalings.len() as f32);
            let inputs = inputs(&part)?;
            let gram = inputs.dot(&inputs.t()) / share;
            let targets = part.targets(classes);
            let ridge = Ridge::fit(&gram, &targets, &part.groups, recipe.penalty);
            let weights = inputs.t().dot(&ridge.duals.mapv(|dual| dual as f32)) / share;
            Ok((weights, ridge.intercepts(), ridge.held_out(&[]).slice_move(s![..rows.len(), ..])))
        };
        let fits = parts.clone().map(fit).collect::<io::Result<Vec<_>>>()?;

        let (mut weights, mut intercepts) =
            (Array2::zeros(fits[0].0.dim()), Array1::zeros(classes.len()));
        for (its_weights, its_intercepts, _) in &fits {
            weights += its_weights;
            intercepts += its_intercepts;
        }
        let mut held_out = Array2::zeros((0, classes.len()));
        for (rows, (own_weights, own_intercepts, own)) in parts.zip(&fits) {
            let inputs = inputs(&labelled.part(rows, &Evidence::default()))?;
            let others = inputs.dot(&(&weights - own_weights)).mapv(f64::from);
            held_out =
                concatenate![Axis(0), held_out, others + (&intercepts - own_intercepts) + own];
        }
        let share = count as f64;
        let (intercepts, held_out) = (intercepts / share, held_out / share);
        Ok(Self { scalings, weights: weights / count as f32, intercepts, held_out })
    }
}
