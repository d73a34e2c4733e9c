//! Chooses by cross-validation which hidden states a head reads, and its penalty.

use std::collections::hash_map::{Entry, HashMap};
use std::io;

use itertools::{Itertools, iproduct};
use jet_core::hidden::{Feature, Pooling};
use jet_core::profile::Scope;
use ndarray::{Array1, Array2, Axis};

use super::readout::Readout;
use super::regression::Scaling;
use super::ridge::Ridge;
use super::training_set::TrainingSet;
use crate::cross_validation::{Fold, cross_val_predict};
use crate::prediction::{mean, standard_error};

/// For rows whose inner products with themselves are one.
const PENALTIES: [f64; 3] = [0.1, 0.4, 1.5];

/// Fewer labels choose badly among many sets of features. They get only the set that reads the whole
/// prompt at each depth, and none at the first depths.
const LABELS_FOR_A_FULL_SEARCH: usize = 100;
const DEPTHS_SKIPPED_WITH_FEW_LABELS: usize = 2;

/// With few labels any two trials are within noise, so noise excuses only this share of the error.
const MOST_ERROR_FOR_NOISE: f64 = 0.05;
/// The share of the error that is worth each doubling of speed.
const PRICE_OF_TIME: f64 = 0.003;

/// What a head reads, and how it is fitted.
#[derive(Clone)]
pub(super) struct Hyperparameters {
    pub features: Vec<Feature>,
    pub penalty: f64,
    /// What a row costs, in tokens times layers.
    pub cost: f64,
}

pub(super) fn depth(features: &[Feature]) -> usize {
    features.iter().map(|feature| feature.layer).max().unwrap_or(0)
}

/// Hyperparameters, with their leave-one-out errors on the training rows of one fold.
type Trial = (Hyperparameters, Array1<f64>);

/// The best hyperparameters, and each row's scores by nested cross-validation: the best of many looks
/// better than it is, so the whole choice is repeated without each fold. None if the model has no
/// hidden states to read.
pub(super) fn search(sample: &TrainingSet) -> io::Result<Option<(Hyperparameters, Array2<f64>)>> {
    let (rows, levels) = (sample.with_options(0..sample.len()), sample.standard_levels());
    let (targets, groups, mut products) = (rows.targets(), rows.groups(), HashMap::new());
    let errors = |ridge: &Ridge, fold: &Fold| {
        let misses = (ridge.held_out(&fold.test) - &targets).select(Axis(0), &fold.train);
        let errors = misses.pow2().sum_axis(Axis(1));
        // On a scale, the error of the mean level counts too.
        levels.iter().fold(errors, |errors, levels| errors + misses.dot(levels).pow2())
    };
    // One more fold, which trains on all the rows, makes the final choice.
    let mut folds = sample.folds();
    folds.push(Fold { index: folds.len(), train: (0..sample.len()).collect(), test: Vec::new() });
    let mut trials = vec![Vec::new(); folds.len()];
    for (features, cost) in feature_sets(sample) {
        let gram = gram(&rows, &features, &mut products)?;
        let ridges =
            PENALTIES.map(|penalty| (penalty, Ridge::fit(&gram, &targets, &groups, penalty)));
        for fold in &folds {
            let how = |penalty| Hyperparameters { features: features.clone(), penalty, cost };
            let all = ridges.iter().map(|(penalty, ridge)| (how(*penalty), errors(ridge, fold)));
            trials[fold.index].extend(all.min_by(|a, b| a.1.sum().total_cmp(&b.1.sum())));
        }
    }
    let mut chosen = trials.into_iter().map_while(cheapest_good).collect_vec();
    let (Some(best), Some(_)) = (chosen.pop(), folds.pop()) else { return Ok(None) };
    let mut outputs = Vec::new();
    for (how, fold) in chosen.iter().zip(&folds) {
        let gram = gram(&rows, &how.features, &mut products)?;
        outputs.push(Ridge::fit(&gram, &targets, &groups, how.penalty).held_out(&fold.test));
    }
    let scores = cross_val_predict(&folds, |Fold { index, train, .. }| {
        let (readout, _) =
            Readout::fit(&outputs[*index].select(Axis(0), train), &sample.select(train));
        let scores = readout.scores(&outputs[*index]);
        move |row| scores.row(row).to_vec()
    });
    let shape = (sample.len(), sample.classes.len());
    Ok(Some((best, Array2::from_shape_fn(shape, |(row, class)| scores[row][class]))))
}

/// The sets to try, with their costs. At each depth they are: the state's mean, the question's tokens,
/// and both; and the state's mean and extremes there and at the first depth, for answers that turn on
/// single words.
fn feature_sets(sample: &TrainingSet) -> Vec<(Vec<Feature>, f64)> {
    use Pooling::{Last, Question, StateMax, StateMean, StateMin};
    let observed = sample.cases.iter().filter_map(|it| sample.store.get(&it.key())).collect_vec();
    let state_tokens = mean(observed.iter().map(|it| it.state_tokens as f64));
    let prompt_tokens = mean(observed.iter().map(|it| it.prompt_tokens as f64));
    let layers =
        Feature::candidates(observed[0].layers).iter().map(|it| it.layer).dedup().collect_vec();
    let are_few = sample.len() < LABELS_FOR_A_FULL_SEARCH;
    let skipped = if are_few { DEPTHS_SKIPPED_WITH_FEW_LABELS.min(layers.len() / 2) } else { 0 };
    // From the state alone, a head would give all the questions of a pool the same answer.
    let kinds = if are_few {
        1
    } else if sample.task.scope == Some(Scope::Pool) {
        2
    } else {
        4
    };
    let at_depth = |&layer: &usize| {
        let set = |layers: &[usize], poolings: &[Pooling], tokens: f64| {
            let features =
                iproduct!(layers, poolings).map(|(&layer, &pooling)| Feature { layer, pooling });
            (features.unique().collect(), tokens * layer as f64)
        };
        let all = [
            set(&[layer], &[Question, Last, StateMean], prompt_tokens),
            set(&[layer], &[Question, Last], prompt_tokens),
            set(&[layer], &[StateMean], state_tokens),
            set(&[layers[0], layer], &[StateMean, StateMax, StateMin], state_tokens),
        ];
        all.into_iter().take(kinds)
    };
    layers[skipped..].iter().flat_map(at_depth).collect()
}

/// The rows' inner products, as a mean over the features. `known` keeps those of single features at
/// this depth and the shallowest, which the next sets read too.
fn gram(
    rows: &TrainingSet,
    features: &[Feature],
    known: &mut HashMap<Feature, Array2<f32>>,
) -> io::Result<Array2<f32>> {
    let shallowest = known.keys().map(|it| it.layer).min();
    known.retain(|it, _| it.layer == depth(features) || Some(it.layer) == shallowest);
    let mut sum = Array2::zeros((rows.len(), rows.len()));
    for &feature in features {
        if let Entry::Vacant(entry) = known.entry(feature) {
            let vectors = rows.vectors(feature)?;
            let inputs = Scaling::fit(&vectors).apply(vectors);
            entry.insert(inputs.dot(&inputs.t()));
        }
        sum += &known[&feature];
    }
    Ok(sum / features.len() as f32)
}

/// The cheapest trial that is as good as the best within noise.
fn cheapest_good(mut trials: Vec<Trial>) -> Option<Hyperparameters> {
    trials.sort_by(|a, b| a.0.cost.total_cmp(&b.0.cost));
    let (best, least) = trials.iter().min_by(|a, b| a.1.sum().total_cmp(&b.1.sum()))?.clone();
    let error = least.mean()?;
    let is_good = |(how, errors): &Trial| {
        let excess = errors.iter().zip(&least).map(|(own, least)| own - least);
        let noise = standard_error(excess.clone()).min(MOST_ERROR_FOR_NOISE * error);
        mean(excess) <= noise + PRICE_OF_TIME * error * (best.cost / how.cost).log2()
    };
    Some(trials.into_iter().find(is_good)?.0)
}
