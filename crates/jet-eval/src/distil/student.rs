//! A head for each question, fitted to the model's probabilities. Those tell far more than its answers.

use std::io;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use jet_core::hidden::{Feature, Pooling};
use jet_core::profile::{Head, Scope, stored_order};
use jet_core::scoring::answer_from_scores;
use jet_core::{Answer, Question};
use ndarray::{Array2, Axis};

use super::teacher::{question_key, response_of};
use crate::learn::{Ridge, Scaling};
use crate::logistic::{self, Prior, Sample};
use crate::target::Target;
use crate::{FeatureStore, Key};

pub(super) type Questions = IndexMap<String, Question>;

/// What a row costs beside its passes through the layers, as a share of a full answer.
const OVERHEAD: f64 = 0.01;

#[derive(Clone)]
pub(super) struct Hyperparameters {
    pub features: Arc<[Feature]>,
    penalty: f64,
}

impl Hyperparameters {
    /// The state's words after one layer, which tell its topic about as well as later ones do. Then the
    /// question at the depths where a model makes up its mind.
    pub fn candidates(layers: usize) -> Vec<Self> {
        use Pooling::{Last, Question, StateMax, StateMean, StateMin};
        let at = |layer, poolings: [Pooling; 3], penalty| Self {
            features: poolings.map(|pooling| Feature { layer, pooling }).into(),
            penalty,
        };
        let deep = (3..=7).map(|tenth| layers * tenth / 10).filter(|&layer| layer > 1).dedup();
        let words = (layers > 1).then(|| at(1, [StateMean, StateMax, StateMin], 0.2));
        words
            .into_iter()
            .chain(deep.map(|layer| at(layer, [StateMean, Question, Last], 0.1)))
            .collect()
    }

    /// What its heads cost, as a share of full answers to these rows.
    fn cost(&self, rows: &[Key], questions: usize, store: &dyn FeatureStore) -> f64 {
        let (mut own, mut full) = (0.0, 0.0);
        let (layer, reads_question) =
            (self.features[0].layer, !self.features[1].pooling.is_of_state());
        for (row, question) in rows.iter().cartesian_product(0..questions) {
            let Some(it) = store.get(&question_key(row, question)) else { continue };
            // A row's questions share its state.
            let shared = if question > 0 { it.state_tokens } else { 0 };
            let read = if reads_question { it.prompt_tokens } else { it.state_tokens };
            own += (read.saturating_sub(shared) * layer) as f64 / it.layers as f64;
            full += it.zero_shot.as_ref().map_or(0, |it| it.tokens.saturating_sub(shared)) as f64;
        }
        OVERHEAD + own / full.max(1.0)
    }
}

pub(super) struct Student {
    pub how: Hyperparameters,
    /// As a share of a full answer.
    pub cost: f64,
    heads: Vec<(Question, Head)>,
    /// For each row that it was fitted on, the answers of heads that had not seen that one.
    pub held_out: IndexMap<Key, Vec<Answer>>,
}

impl Student {
    /// On those of the `rows` that the model has answered, of which there must be some.
    pub fn fit(
        questions: &Questions,
        how: Hyperparameters,
        rows: &[Key],
        store: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let answered =
            rows.iter().unique().filter_map(|row| Some((*row, response_of(row, store)?)));
        let (rows, responses): (Vec<_>, Vec<_>) = answered.unzip();
        let (mut heads, mut held_out) = (Vec::new(), vec![Vec::new(); rows.len()]);
        for (index, (id, question)) in questions.iter().enumerate() {
            let keys = rows.iter().map(|row| question_key(row, index)).collect_vec();
            let truth = responses.iter().map(|it| it.answers[index].weights()).collect_vec();
            let (head, answers) = fit_head((id, question), &how, &keys, &truth, store)?;
            heads.push((question.clone(), head));
            held_out.iter_mut().zip(answers).for_each(|(row, answer)| row.push(answer));
        }
        let cost = how.cost(&rows, questions.len(), store);
        Ok(Self { how, cost, heads, held_out: rows.into_iter().zip(held_out).collect() })
    }

    /// None if the store lacks the row.
    pub fn answers(&self, row: &Key, store: &dyn FeatureStore) -> io::Result<Option<Vec<Answer>>> {
        let answer = |(index, (question, head)): (usize, &(Question, Head))| {
            let key = question_key(row, index);
            let vectors: Vec<_> =
                head.features.iter().map(|&it| store.vector(&key, it)).try_collect()?;
            Ok(answer_from_scores(question, &head.scores(question, &vectors, &[])))
        };
        let answers = || self.heads.iter().enumerate().map(answer).collect();
        store.get(&question_key(row, 0)).map(|_| answers()).transpose()
    }

    pub fn by_fingerprint(&self) -> IndexMap<String, Head> {
        self.heads
            .iter()
            .map(|(it, head)| (Scope::Question.fingerprint(it), head.clone()))
            .collect()
    }
}

/// With each row's answer by leave-one-out cross-validation. `truth` has each row's probabilities.
fn fit_head(
    (id, question): (&str, &Question),
    Hyperparameters { features, penalty }: &Hyperparameters,
    keys: &[Key],
    truth: &[Vec<f64>],
    store: &dyn FeatureStore,
) -> io::Result<(Head, Vec<Answer>)> {
    let (mut scalings, mut blocks) = (Vec::new(), Vec::new());
    let mut gram = Array2::zeros((keys.len(), keys.len()));
    for &feature in features.iter() {
        let vectors = store.vectors(keys.iter().copied(), feature)?;
        let scaling = Scaling::fit(&vectors);
        let inputs = scaling.apply(vectors);
        gram.scaled_add(1.0 / features.len() as f32, &inputs.dot(&inputs.t()));
        scalings.push(scaling);
        blocks.push(inputs);
    }
    // Roots weigh a runner-up more than probabilities do, and a hopeless option less than logarithms.
    let target = Target::of(question);
    let of_no = |yes: f64| if target == Target::Multilabel { (1.0 - yes).sqrt() } else { 0.0 };
    let roots = Array2::from_shape_fn((keys.len(), truth[0].len()), |(row, key)| {
        truth[row][key].sqrt() - of_no(truth[row][key])
    });
    let ridge = Ridge::fit(&gram, &roots, &[], *penalty);
    let held_out = ridge.held_out(&[]);
    let samples = held_out.outer_iter().zip(truth);
    let samples =
        samples.map(|(it, truth)| Sample { inputs: vec![it.to_vec()], truth: truth.clone() });
    let scale = logistic::fit(target, &[Prior::LogNormal(1.0, 1.0)], &samples.collect_vec())[0];

    let duals = ridge.duals.select(Axis(1), &stored_order(question)) * scale;
    let of_rows = duals.t().mapv(|it| it as f32 / features.len() as f32);
    let blocks = blocks.iter().map(|inputs| of_rows.dot(inputs)).collect_vec();
    let weights = |key| blocks.iter().flat_map(move |block| block.row(key).to_vec());
    let head = Head {
        name: id.into(),
        pool: Scope::Pool.fingerprint(question),
        features: features.clone(),
        stacking: None,
        biases: duals.sum_axis(Axis(0)).to_vec(),
        centres: scalings.iter().flat_map(|it| it.centres.clone()).collect(),
        scales: scalings.iter().flat_map(|it| it.scales.clone()).collect(),
        weights: (0..duals.ncols()).flat_map(weights).collect(),
    };
    let answers =
        held_out.outer_iter().map(|it| answer_from_scores(question, &(&it * scale).to_vec()));
    Ok((head, answers.collect()))
}
