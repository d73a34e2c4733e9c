//! Chooses by cross-validation which hidden states a head reads, and its penalty.

use std::io;

use jet_core::hidden::{Feature, Observation, Pooling};
use ndarray::{Array2, s};

use super::blend::{self, FOLDS};
use super::cache::Cache;
use super::evidence::{Classes, Evidence};
use super::inputs::Scaling;
use super::readout::Readout;
use super::ridge::Ridge;
use crate::fit::knob;
use crate::held_out::{Gain, Mark, mean, mean_loss};

/// For rows whose inner products with themselves are one.
const PENALTIES: [f64; 3] = [0.06, 0.3, 1.5];

/// With few labels any two recipes are within noise, so noise excuses only this share of the loss.
const MOST_LOSS_FOR_NOISE: f64 = 0.05;

/// What a head reads, and how it is fitted.
#[derive(Debug, Clone)]
pub(super) struct Recipe {
    pub features: Vec<Feature>,
    pub penalty: f64,
    /// A row's passes of a token through a layer.
    pub work: f64,
}

impl Recipe {
    pub fn depth(&self) -> usize {
        self.features.iter().map(|feature| feature.layer).max().unwrap_or(0)
    }
}

struct Trial {
    recipe: Recipe,
    /// Each row's, from a regression on the others.
    scores: Array2<f64>,
    marks: Vec<Mark>,
}

/// The recipe, and the rows' scores under recipes that were chosen without their folds: the best of
/// many looks better than it is. None if the model has no hidden states to read.
pub(super) fn choose(
    sample: &Evidence,
    options: &Evidence,
    classes: &Classes,
    cache: &Cache,
) -> io::Result<Option<(Recipe, Array2<f64>)>> {
    let mut trials = trials(sample, options, classes, cache)?;
    trials.sort_by(|a, b| a.recipe.work.total_cmp(&b.recipe.work));
    let Some(chosen) = cheapest_good(&trials, FOLDS) else { return Ok(None) };
    let without = |fold| cheapest_good(&trials, fold).unwrap_or(chosen).scores.clone();
    Ok(Some((chosen.recipe.clone(), blend::by_fold(without))))
}

/// The first trial that is as good as the best within noise, on the rows outside `fold`.
fn cheapest_good(trials: &[Trial], fold: usize) -> Option<&Trial> {
    let marks = |trial: &Trial| -> Vec<Mark> {
        let outside = trial.marks.iter().enumerate().filter(|(row, _)| row % FOLDS != fold);
        outside.map(|(_, mark)| *mark).collect()
    };
    let best = trials.iter().map(marks).min_by(|a, b| mean_loss(a).total_cmp(&mean_loss(b)))?;
    trials.iter().find(|trial| {
        let Gain { mean, standard_error } = Gain::of(&best, &marks(trial), Mark::loss);
        mean <= standard_error.min(knob("N", MOST_LOSS_FOR_NOISE) * mean_loss(&best))
    })
}

/// At each depth: the state's tokens alone, and with those of the first depth; the question's tokens
/// alone, and with the state's.
fn trials(
    sample: &Evidence,
    options: &Evidence,
    classes: &Classes,
    cache: &Cache,
) -> io::Result<Vec<Trial>> {
    let observed: Vec<&Observation> = sample.keys.iter().filter_map(|key| cache.get(key)).collect();
    let tokens = |of: fn(&Observation) -> usize| mean(observed.iter().map(|it| of(it) as f64));
    let (state_tokens, prompt_tokens) =
        (tokens(|it| it.state_tokens), tokens(|it| it.prompt_tokens));
    let all = sample.part(0..sample.len(), options);
    let targets = all.targets(classes);
    let trial = |view: &View, tokens: f64| {
        let gram = &view.products / view.features.len() as f32;
        let with = |penalty| {
            let outputs = Ridge::fit(&gram, &targets, penalty).held_out;
            let outputs = outputs.slice_move(s![..sample.len(), ..]);
            let scores = Readout::fit(&outputs, &sample.labels, classes).scores(&outputs);
            let mut recipe = Recipe { features: view.features.clone(), penalty, work: tokens };
            recipe.work *= recipe.depth() as f64;
            Trial { recipe, marks: blend::marks(&scores, &sample.labels), scores }
        };
        let loss = |trial: &Trial| mean_loss(&trial.marks);
        PENALTIES.map(with).into_iter().min_by(|a, b| loss(a).total_cmp(&loss(b)))
    };
    let (mut trials, mut first) = (Vec::new(), None::<View>);
    for features in Feature::candidates(observed[0].layers).chunks(Pooling::ALL.len()) {
        let (of_state, of_question) = features.iter().partition(|it| it.pooling.is_of_state());
        let (state, question) =
            (View::of(of_state, &all, cache)?, View::of(of_question, &all, cache)?);
        trials.extend(trial(&state, state_tokens));
        trials.extend(first.as_ref().and_then(|first| trial(&first.and(&state), state_tokens)));
        trials.extend(trial(&question, prompt_tokens));
        trials.extend(trial(&question.and(&state), prompt_tokens));
        first.get_or_insert(state);
    }
    Ok(trials)
}

/// Some features, and the inner products of the rows' inputs from them.
struct View {
    features: Vec<Feature>,
    products: Array2<f32>,
}

impl View {
    fn of(features: Vec<Feature>, rows: &Evidence, cache: &Cache) -> io::Result<Self> {
        let mut products = Array2::zeros((rows.len(), rows.len()));
        for &feature in &features {
            let vectors = rows.vectors(feature, cache)?;
            let inputs = Scaling::of(&vectors).apply(vectors);
            products += &inputs.dot(&inputs.t());
        }
        Ok(Self { features, products })
    }

    fn and(&self, other: &Self) -> Self {
        let features = [&self.features[..], &other.features].concat();
        Self { features, products: &self.products + &other.products }
    }
}
