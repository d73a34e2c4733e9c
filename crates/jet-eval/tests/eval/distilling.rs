//! Distillation, with a simulated model whose scores are linear in its hidden states, but for noise.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use indexmap::IndexMap;
use jet_core::hash::sha256;
use jet_core::hidden::{Feature, Observation, ZeroShotAnswer};
use jet_core::profile::Cascade;
use jet_core::{Answer, Error, Question, Response, Wanted, scoring};
use jet_eval::{
    Distillation, FeatureStore, Key, Obstacle, Promise, Teacher, question_key, response_of,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ROWS: usize = 3000;
const WIDTH: usize = 8;

struct Simulated {
    questions: IndexMap<String, Question>,
    observations: HashMap<Key, Observation>,
    judged: HashSet<usize>,
}

fn key(row: usize) -> Key {
    sha256(row.to_le_bytes())
}

impl Simulated {
    /// The first answer has the `bias`, and grows likelier down the rows, which are thus sorted.
    fn new(questions: &[Question], bias: f64, noise: f64) -> Self {
        let (mut rng, mut observations) = (ChaCha8Rng::seed_from_u64(1), HashMap::new());
        let questions: IndexMap<_, _> =
            (0..).map(|it: u8| it.to_string()).zip(questions.to_vec()).collect();
        for row in 0..ROWS {
            let mut state: Vec<f32> = (0..WIDTH).map(|_| rng.random_range(-1.0..1.0)).collect();
            state[0] = 2.0 * row as f32 / ROWS as f32 - 1.0;
            let mut response = Response::new("simulated".into(), false);
            for (id, question) in &questions {
                let mut score =
                    |at: usize| 8.0 * f64::from(state[at]) + noise * rng.random_range(-1.0..1.0);
                let mut scores: Vec<_> = (0..question.keys().len()).map(&mut score).collect();
                scores[0] += bias;
                let answer = scoring::answer_from_scores(question, &scores);
                response.answers.insert(id.clone(), answer);
            }
            let observation = Observation {
                features: Vec::new(),
                vectors: vec![state; 3],
                layers: 40,
                state_tokens: 20,
                prompt_tokens: 30,
                zero_shot: Some(ZeroShotAnswer {
                    scores: Vec::new(),
                    tokens_per_candidate: 1.0,
                    tokens: 30,
                }),
                response: Some(response),
            };
            observations.extend(
                (0..questions.len()).map(|at| (question_key(&key(row), at), observation.clone())),
            );
        }
        Self { questions, observations, judged: HashSet::new() }
    }

    /// For each trial, each row's decisions in a full run and in this one, if a head gave them.
    fn trials(mut self, promise: &Promise) -> Result<Vec<Vec<Outcome>>, Obstacle> {
        let questions = self.questions.clone();
        let job = Distillation { questions: &questions, rows: ROWS, layers: 2, promise };
        let trained = job.train(&mut self, 0).unwrap()?;
        let (taught, mut trials, mut own) = (self.judged.clone(), Vec::new(), Vec::new());
        for seed in 0..60 {
            self.judged = taught.clone();
            let Ok(certified) = trained.certify(&mut self, seed).unwrap() else { continue };
            if own.is_empty() {
                own = (0..ROWS).map(|row| self.answers_by(&certified.cascade, row)).collect();
            }
            let outcome = |row: usize| {
                let full: Vec<_> =
                    response_of(&key(row), &self).unwrap().answers.values().cloned().collect();
                let is_sure = Cascade::margin(&own[row], promise.wanted.as_ref())
                    >= certified.cascade.least_margin;
                let by_head =
                    (is_sure && !self.judged.contains(&row)).then(|| promise.decisions(&own[row]));
                Outcome { full: promise.decisions(&full), by_head }
            };
            trials.push((0..ROWS).map(outcome).collect());
        }
        Ok(trials)
    }

    fn answers_by(&self, cascade: &Cascade, row: usize) -> Vec<Answer> {
        let vectors = &self.observations[&question_key(&key(row), 0)].vectors;
        let answer = |it| {
            scoring::answer_from_scores(it, &cascade.head(it).unwrap().scores(it, vectors, &[]))
        };
        self.questions.values().map(answer).collect()
    }
}

struct Outcome {
    full: Vec<Vec<usize>>,
    by_head: Option<Vec<Vec<usize>>>,
}

impl FeatureStore for Simulated {
    fn get(&self, key: &Key) -> Option<&Observation> {
        self.observations.get(key)
    }

    fn vector(&self, key: &Key, _: Feature) -> io::Result<Vec<f32>> {
        Ok(self.observations[key].vectors[0].clone())
    }
}

impl Teacher for Simulated {
    fn observe(
        &mut self,
        rows: &[usize],
        _: &Arc<[Feature]>,
        with_answers: bool,
    ) -> Result<Vec<Key>, Error> {
        self.judged.extend(rows.iter().filter(|_| with_answers));
        Ok(rows.iter().copied().map(key).collect())
    }

    fn store(&self) -> &dyn FeatureStore {
        self
    }
}

/// Checks that the heads answer a third of the rows, and seldom make more mistakes than their `budget`.
#[track_caller]
fn assert_kept(model: Simulated, promise: &Promise, budget: impl Fn(&[Outcome]) -> usize) {
    let trials = model.trials(promise).unwrap();
    let mistakes = |rows: &[Outcome]| {
        rows.iter().filter(|row| row.by_head.iter().any(|it| *it != row.full)).count()
    };
    let failed = trials.iter().filter(|rows| mistakes(rows) > budget(rows)).count();
    let by_head = trials.iter().flatten().filter(|row| row.by_head.is_some()).count();
    assert!(
        failed <= 3 && 3 * by_head > 60 * ROWS,
        "{failed} failed, {} by the head",
        by_head / 60
    );
}

fn options() -> [(&'static str, &'static str); 3] {
    // Not in the order that a head stores.
    [("c", "C"), ("a", "A"), ("b", "B")]
}

const JUDGING: Promise = Promise { agreement: 0.95, wanted: None, invert: false };

#[test]
fn the_promise_holds_for_every_type_of_question_and_for_several_at_once() {
    let [choice, tags] = [Question::choice("?", options()), Question::tags("?", options())];
    let score = Question::score("?", ["low", "middle", "high"]);
    for questions in [&[choice][..], &[tags], &[score, Question::noul("?")]] {
        assert_kept(Simulated::new(questions, 0.0, 1.5), &JUDGING, |_| ROWS / 20);
    }
}

#[test]
fn a_filter_is_held_to_its_kept_rows_at_any_threshold() {
    for (threshold, invert) in [(None, false), (Some(0.9), false), (Some(0.1), true)] {
        let wanted = Some(Wanted { positions: vec![1], threshold });
        let kept = |rows: &[Outcome]| rows.iter().filter(|row| row.full == [[1]]).count() / 20;
        let model = Simulated::new(&[Question::choice("?", options())], 0.0, 1.0);
        assert_kept(model, &Promise { wanted, invert, ..JUDGING }, kept);
    }
}

#[test]
fn a_rare_answer_survives_and_one_that_the_sample_lacks_gets_no_head() {
    let model = |bias| Simulated::new(&[Question::noul("?")], bias, 2.0);
    let rare = |rows: &[Outcome]| {
        let count = rows.iter().filter(|row| row.full == [[0]]).count();
        assert!(count < ROWS / 25, "{count}");
        count / 3
    };
    assert_kept(model(-13.0), &JUDGING, rare);
    assert_eq!(model(-18.0).trials(&JUDGING).err(), Some(Obstacle::RareAnswer));
}

#[test]
fn answers_that_no_head_can_foresee_get_none() {
    let model = Simulated::new(&[Question::noul("?")], 0.0, 1000.0);
    assert_eq!(
        model.trials(&Promise { agreement: 0.99, ..JUDGING }).err(),
        Some(Obstacle::NoGoodHead)
    );
}
