//! Chooses by cross-validation which hidden states a head reads, and its penalty.

use std::io;

use jet_core::hidden::{Feature, Observation, Pooling};
use ndarray::{Array1, Array2, Axis, s};

use super::blend::FOLDS;
use super::evidence::{Classes, Evidence};
use super::inputs::Scaling;
use super::readout::Readout;
use super::ridge::Ridge;
use super::store::FeatureStore;
use crate::folds;
use crate::held_out::{Gain, mean};

/// For rows whose inner products with themselves are one.
const PENALTIES: [f64; 3] = [0.1, 0.4, 1.5];

/// Fewer labels choose badly among many recipes. They get only the one that reads the whole prompt at each
/// depth, and none at the first depths.
const LABELS_FOR_EVERY_RECIPE: usize = 100;
const DEPTHS_SKIPPED_WITH_FEW_LABELS: usize = 2;

/// With few labels any two recipes are within noise, so noise excuses only this share of the error.
const MOST_ERROR_FOR_NOISE: f64 = 0.05;
/// The share that is worth each doubling of speed.
const PRICE_OF_TIME: f64 = 0.003;

/// What a head reads, and how it is fitted.
#[derive(Debug, Clone)]
pub(super) struct Recipe {
    pub features: Vec<Feature>,
    pub penalty: f64,
    /// A row's passes of a token through a layer.
    pub work: f64,
}

pub(super) fn depth(features: &[Feature]) -> usize {
    features.iter().map(|feature| feature.layer).max().unwrap_or(0)
}

/// One set of features.
struct Trial {
    /// Without each fold, and then with all: the best penalty, and each row's held-out error under it.
    attempts: Vec<(f64, Vec<f64>)>,
    features: Vec<Feature>,
    work: f64,
}

/// The rows that recipes are tried on.
pub(super) struct Search<'a> {
    /// The sample, and then the options' own texts, which are learned from and never tested on.
    rows: Evidence,
    labels: &'a [usize],
    folds: Vec<usize>,
    targets: Array2<f64>,
    classes: &'a Classes,
    cache: &'a dyn FeatureStore,
}

impl<'a> Search<'a> {
    pub fn new(
        sample: &'a Evidence,
        options: &Evidence,
        classes: &'a Classes,
        cache: &'a dyn FeatureStore,
    ) -> Self {
        let rows = sample.part(0..sample.len(), options);
        let folds = folds::deal(&sample.groups, 0..FOLDS);
        Self { targets: rows.targets(classes), rows, labels: &sample.labels, folds, classes, cache }
    }

    /// The recipe, and each row's scores had the whole choice and fit been made without its fold:
    /// the best of many looks better than it is. None if the model has no hidden states to read.
    pub fn choose(&self, questions_differ: bool) -> io::Result<Option<(Recipe, Array2<f64>)>> {
        let mut trials = self.trials(questions_differ)?;
        trials.sort_by(|a, b| a.work.total_cmp(&b.work));
        let chosen: Vec<_> = (0..=FOLDS).filter_map(|fold| cheapest_good(&trials, fold)).collect();
        let Some((&last, of_folds)) = chosen.split_last() else { return Ok(None) };
        let mut scores = Array2::zeros((self.labels.len(), self.classes.len()));
        for (index, trial) in trials.iter().enumerate().filter(|(it, _)| of_folds.contains(it)) {
            let gram = self.view(trial.features.clone())?.gram();
            for fold in (0..FOLDS).filter(|&fold| of_folds[fold] == index) {
                let (held, kept) = self.split(fold);
                let ridge =
                    Ridge::fit(&gram, &self.targets, &self.rows.groups, trial.attempts[fold].0);
                let outputs = ridge.held_out(&held);
                let [labels, groups] = [self.labels, &self.rows.groups]
                    .map(|all| kept.iter().map(|&row| all[row]).collect::<Vec<_>>());
                let (readout, _) =
                    Readout::fit(&outputs.select(Axis(0), &kept), &labels, &groups, self.classes);
                let found = readout.scores(&outputs);
                held.iter().for_each(|&row| scores.row_mut(row).assign(&found.row(row)));
            }
        }
        let Trial { attempts, features, work } = trials.swap_remove(last);
        Ok(Some((Recipe { features, penalty: attempts[FOLDS].0, work }, scores)))
    }

    /// The sample's rows inside a fold and outside it.
    fn split(&self, fold: usize) -> (Vec<usize>, Vec<usize>) {
        (0..self.labels.len()).partition(|&row| self.folds[row] == fold)
    }

    /// At each depth: the state's mean, the question's tokens, and both; and the state's mean and
    /// extremes there and at the first depth, for answers that turn on single words.
    fn trials(&self, questions_differ: bool) -> io::Result<Vec<Trial>> {
        let keys = &self.rows.keys[..self.labels.len()];
        let observed: Vec<_> = keys.iter().filter_map(|key| self.cache.get(key)).collect();
        let tokens = |of: fn(&Observation) -> usize| mean(observed.iter().map(|it| of(it) as f64));
        let (state_tokens, prompt_tokens) =
            (tokens(|it| it.state_tokens), tokens(|it| it.prompt_tokens));
        let candidates = Feature::candidates(observed[0].layers);
        let depths = candidates.chunks(Pooling::ALL.len());
        let are_few = self.labels.len() < LABELS_FOR_EVERY_RECIPE;
        let skipped =
            if are_few { DEPTHS_SKIPPED_WITH_FEW_LABELS.min(depths.len() / 2) } else { 0 };
        let (mut trials, mut first) = (Vec::new(), None::<View>);
        for features in depths.skip(skipped) {
            let view = |poolings: &[Pooling]| {
                self.view(
                    features.iter().copied().filter(|it| poolings.contains(&it.pooling)).collect(),
                )
            };
            let (mean, question) =
                (view(&[Pooling::StateMean])?, view(&[Pooling::Question, Pooling::Last])?);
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
            let words = mean.and(&view(&[Pooling::StateMax, Pooling::StateMin])?);
            let with_first = first.as_ref().map(|first| first.and(&words));
            trials.push(self.trial(with_first.as_ref().unwrap_or(&words), state_tokens));
            first.get_or_insert(words);
        }
        Ok(trials)
    }

    fn trial(&self, view: &View, tokens: f64) -> Trial {
        let gram = view.gram();
        let ridges = PENALTIES
            .map(|penalty| (penalty, Ridge::fit(&gram, &self.targets, &self.rows.groups, penalty)));
        let attempt = |fold| {
            let (held, kept) = self.split(fold);
            let errors = ridges.iter().map(|(penalty, ridge)| {
                (*penalty, self.errors(&ridge.held_out(&held)).select(Axis(0), &kept).to_vec())
            });
            errors.min_by(|a, b| a.1.iter().sum::<f64>().total_cmp(&b.1.iter().sum()))
        };
        let (features, work) = (view.features.clone(), tokens * depth(&view.features) as f64);
        Trial { attempts: (0..=FOLDS).filter_map(attempt).collect(), features, work }
    }

    /// Each row's squared error. On a scale, that of the mean level counts too.
    fn errors(&self, outputs: &Array2<f64>) -> Array1<f64> {
        let misses = (outputs - &self.targets).slice_move(s![..self.labels.len(), ..]);
        let errors = misses.pow2().sum_axis(Axis(1));
        match self.classes.are_levels {
            true => errors + misses.dot(&self.classes.standard_levels(self.labels)).pow2(),
            false => errors,
        }
    }

    fn view(&self, features: Vec<Feature>) -> io::Result<View> {
        let mut products = Array2::zeros((self.rows.len(), self.rows.len()));
        for &feature in &features {
            let vectors = self.rows.vectors(feature, self.cache)?;
            let inputs = Scaling::of(&vectors).apply(vectors);
            products += &inputs.dot(&inputs.t());
        }
        Ok(View { features, products })
    }
}

/// The place of the first trial that is as good as the best within noise, without `fold`.
fn cheapest_good(trials: &[Trial], fold: usize) -> Option<usize> {
    let error = |trial: &Trial| mean(trial.attempts[fold].1.iter().copied());
    let best = trials.iter().min_by(|a, b| error(a).total_cmp(&error(b)))?;
    trials.iter().position(|trial| {
        let excess = trial.attempts[fold].1.iter().zip(&best.attempts[fold].1).map(|(a, b)| a - b);
        let Gain { mean, standard_error } = Gain::among(excess);
        let noise = standard_error.min(MOST_ERROR_FOR_NOISE * error(best));
        mean <= noise + PRICE_OF_TIME * error(best) * (best.work / trial.work).log2()
    })
}

/// Some features, and the inner products of the rows' inputs from them.
struct View {
    features: Vec<Feature>,
    products: Array2<f32>,
}

impl View {
    fn and(&self, other: &Self) -> Self {
        let features = [&self.features[..], &other.features].concat();
        Self { features, products: &self.products + &other.products }
    }

    fn gram(&self) -> Array2<f32> {
        &self.products / self.features.len() as f32
    }
}
