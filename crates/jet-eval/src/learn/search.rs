//! Chooses by cross-validation which hidden states a head reads, and its penalty.

use std::collections::HashMap;
use std::io;

use itertools::Itertools;
use jet_core::hidden::{Feature, Observation, Pooling};
use jet_core::profile::Scope;
use ndarray::{Array1, Array2, Axis, s};

use super::plan::Task;
use super::readout::Readout;
use super::regression::Scaling;
use super::ridge::Ridge;
use super::training_set::TrainingSet;
use crate::cross_validation::{Fold, cross_val_predict};
use crate::prediction::{Gain, mean};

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
pub(super) struct Hyperparameters {
    pub features: Vec<Feature>,
    pub penalty: f64,
    /// What a row costs, in tokens times layers.
    pub cost: f64,
}

pub(super) fn depth(features: &[Feature]) -> usize {
    features.iter().map(|feature| feature.layer).max().unwrap_or(0)
}

/// One set of features.
struct Trial {
    features: Vec<Feature>,
    cost: f64,
    /// For each fold: the best penalty on its training rows, and their leave-one-out errors under it.
    best: Vec<(f64, Array1<f64>)>,
}

struct Search<'a> {
    sample: &'a TrainingSet<'a>,
    /// The sample, and then the options' own texts, which are learned from and never tested on.
    rows: TrainingSet<'a>,
    targets: Array2<f64>,
    /// The sample's, and then one that trains on all of it, which makes the final choice.
    folds: Vec<Fold>,
}

/// The best hyperparameters, and each row's scores by nested cross-validation: the best of many looks
/// better than it is, so the whole choice is repeated without each fold. None if the model has no
/// hidden states to read.
pub(super) fn search<'a>(
    task: &'a Task,
    sample: &'a TrainingSet<'a>,
) -> io::Result<Option<(Hyperparameters, Array2<f64>)>> {
    let (rows, mut folds) =
        (sample.with(task.sample().iter().chain(&task.options)), sample.folds());
    folds.push(Fold { index: folds.len(), train: (0..sample.len()).collect(), test: Vec::new() });
    let search = Search { sample, targets: rows.targets(), rows, folds };
    let mut trials = search.trials(task.scope == Some(Scope::Pool))?;
    trials.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let chosen = search.folds.iter().map(|fold| cheapest_good(&trials, fold.index));
    let chosen: Vec<_> = chosen.collect::<Option<_>>().unwrap_or_default();
    let Some((last, of_folds)) = chosen.split_last() else { return Ok(None) };
    let features = of_folds.iter().map(|trial| &trial.features).unique();
    let grams: HashMap<_, _> = features
        .map(|it| search.kernel(it.clone()).map(|kernel| (it, kernel.gram())))
        .try_collect()?;
    let scores =
        cross_val_predict(&search.folds[..of_folds.len()], |Fold { index, train, test }| {
            let Trial { features, best, .. } = of_folds[*index];
            let outputs = search.ridge(&grams[features], best[*index].0).held_out(test);
            let (readout, _) = Readout::fit(&outputs.select(Axis(0), train), &sample.select(train));
            let scores = readout.scores(&outputs);
            move |row| scores.row(row).to_vec()
        });
    let shape = (sample.len(), sample.classes.len());
    let (features, penalty) = (last.features.clone(), last.best[of_folds.len()].0);
    let best = Hyperparameters { features, penalty, cost: last.cost };
    Ok(Some((best, Array2::from_shape_fn(shape, |(row, class)| scores[row][class]))))
}

impl Search<'_> {
    /// At each depth: the state's mean, the question's tokens, and both; and the state's mean and
    /// extremes there and at the first depth, for answers that turn on single words.
    fn trials(&self, questions_differ: bool) -> io::Result<Vec<Trial>> {
        let observed =
            self.sample.cases.iter().filter_map(|it| self.rows.store.get(&it.key())).collect_vec();
        let tokens = |of: fn(&Observation) -> usize| mean(observed.iter().map(|it| of(it) as f64));
        let (state_tokens, prompt_tokens) =
            (tokens(|it| it.state_tokens), tokens(|it| it.prompt_tokens));
        let candidates = Feature::candidates(observed[0].layers);
        let depths = candidates.chunks(Pooling::ALL.len());
        let are_few = self.sample.len() < LABELS_FOR_A_FULL_SEARCH;
        let skipped =
            if are_few { DEPTHS_SKIPPED_WITH_FEW_LABELS.min(depths.len() / 2) } else { 0 };
        let (mut trials, mut first) = (Vec::new(), None::<Kernel>);
        for features in depths.skip(skipped) {
            let kernel = |of: &[Pooling]| {
                self.kernel(
                    features.iter().copied().filter(|it| of.contains(&it.pooling)).collect(),
                )
            };
            let mean = kernel(&[Pooling::StateMean])?;
            let question = kernel(&[Pooling::Question, Pooling::Last])?;
            trials.push(self.trial(&question.and(&mean), prompt_tokens));
            if are_few {
                continue;
            }
            trials.push(self.trial(&question, prompt_tokens));
            // From the state alone, a head would give them all the same answer.
            if questions_differ {
                continue;
            }
            trials.push(self.trial(&mean, state_tokens));
            let words = mean.and(&kernel(&[Pooling::StateMax, Pooling::StateMin])?);
            let with_first = first.as_ref().map(|first| first.and(&words));
            trials.push(self.trial(with_first.as_ref().unwrap_or(&words), state_tokens));
            first.get_or_insert(words);
        }
        Ok(trials)
    }

    fn trial(&self, kernel: &Kernel, tokens: f64) -> Trial {
        let (gram, levels) = (kernel.gram(), self.sample.standard_levels());
        let ridges = PENALTIES.map(|penalty| (penalty, self.ridge(&gram, penalty)));
        let errors = |ridge: &Ridge, fold: &Fold| {
            let misses = (ridge.held_out(&fold.test) - &self.targets)
                .slice_move(s![..self.sample.len(), ..]);
            let mut errors = misses.pow2().sum_axis(Axis(1));
            // On a scale, the error of the mean level counts too.
            levels.iter().for_each(|levels| errors += &misses.dot(levels).pow2());
            errors.select(Axis(0), &fold.train)
        };
        let best = |fold| {
            let all = ridges.iter().map(|(penalty, ridge)| (*penalty, errors(ridge, fold)));
            all.min_by(|a, b| a.1.sum().total_cmp(&b.1.sum()))
        };
        let (features, cost) = (kernel.features.clone(), tokens * depth(&kernel.features) as f64);
        Trial { features, cost, best: self.folds.iter().filter_map(best).collect() }
    }

    fn ridge(&self, gram: &Array2<f32>, penalty: f64) -> Ridge<'_> {
        Ridge::fit(gram, &self.targets, &self.rows.groups(), penalty)
    }

    fn kernel(&self, features: Vec<Feature>) -> io::Result<Kernel> {
        let mut products = Array2::zeros((self.rows.len(), self.rows.len()));
        for &feature in &features {
            let vectors = self.rows.vectors(feature)?;
            let inputs = Scaling::fit(&vectors).apply(vectors);
            products += &inputs.dot(&inputs.t());
        }
        Ok(Kernel { features, products })
    }
}

/// The first trial that is as good as the best within noise, on the training rows of `fold`.
fn cheapest_good(trials: &[Trial], fold: usize) -> Option<&Trial> {
    let error = |trial: &Trial| mean(trial.best[fold].1.iter().copied());
    let best = trials.iter().min_by(|a, b| error(a).total_cmp(&error(b)))?;
    trials.iter().find(|trial| {
        let excess = Gain::new((&trial.best[fold].1 - &best.best[fold].1).iter().copied());
        let noise = excess.standard_error.min(MOST_ERROR_FOR_NOISE * error(best));
        excess.mean <= noise + PRICE_OF_TIME * error(best) * (best.cost / trial.cost).log2()
    })
}

/// Some features, and the inner products of the rows' inputs from them.
struct Kernel {
    features: Vec<Feature>,
    products: Array2<f32>,
}

impl Kernel {
    fn and(&self, other: &Self) -> Self {
        let features = [&self.features[..], &other.features].concat();
        Self { features, products: &self.products + &other.products }
    }

    fn gram(&self) -> Array2<f32> {
        &self.products / self.features.len() as f32
    }
}
