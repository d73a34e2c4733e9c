//! Repeats trials of an agreement or an estimate on a full run's saved answers, for `benchmarks/run
//! large-jobs`. It prints one JSON object a trial.
//!
//! Usage: `replay estimate ROWS ANSWERS TRIALS`, or `replay agreement ROWS ANSWERS TRIALS HEADS CACHE [KEY]`
//!
//! The rows are labelled requests with one question. Fitting is slow, so the trials share so many
//! heads, and each draws its own sample to check them. The model, `JET_MODEL`, gives only the first
//! layer's hidden states, which stay in the cache. With the position of a key, a filter keeps that answer.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::sync::Arc;

use jet_core::hash::sha256;
use jet_core::hidden::{Feature, Observation, Observing, Pooling, ZeroShotAnswer};
use jet_core::profile::Cascade;
use jet_core::wire::{self, Envelope, Mode};
use jet_core::{Wanted, scoring};
use jet_eval::{
    Distillation, Example, FeatureStore, Key, Promise, Survey, Teacher, question_key, response_of,
};
use jet_workflows::{Answer, Cache, Engine, EngineConfig, Response};
use rand::SeedableRng;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const AGREEMENT: f64 = 0.95;
const LABELS: usize = 100;
const MARGIN: f64 = 0.05;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [kind, rows, answers, trials, rest @ ..] = &arguments[..] else {
        return Err("too few arguments".into());
    };
    let parse = |line: &str| wire::parse(line.as_bytes(), Mode::Text).map_err(|it| it.error);
    let rows =
        fs::read_to_string(rows)?.lines().map(parse).collect::<std::result::Result<Vec<_>, _>>()?;
    let responses = fs::read_to_string(answers)?
        .lines()
        .map(serde_json::from_str)
        .collect::<serde_json::Result<Vec<_>>>()?;
    match (kind.as_str(), rest) {
        ("estimate", []) => {
            (0..trials.parse()?).try_for_each(|seed| estimate(&rows, &responses, seed))
        }
        ("agreement", [heads, cache, kept @ ..]) => {
            let kept = kept.first().map(|it| it.parse()).transpose()?;
            let wanted = kept.map(|position| Wanted { positions: vec![position], threshold: None });
            let promise = Promise { agreement: AGREEMENT, wanted, invert: false };
            let (saved, heads, trials) =
                (Saved::read(&rows, responses, cache)?, heads.parse()?, trials.parse::<u64>()?);
            std::thread::scope(|scope| {
                let (rows, saved, promise) = (&rows, &saved, &promise);
                let start = |head| {
                    scope.spawn(move || agree(rows, saved, promise, (head..trials).step_by(heads)))
                };
                let threads: Vec<_> = (0..heads as u64).map(start).collect();
                threads
                    .into_iter()
                    .try_for_each(|thread| thread.join().expect("a trial does not panic"))
            })
        }
        _ => Err("unknown arguments".into()),
    }
}

/// With the model, and with one that tells nothing, which leaves the labels alone.
fn estimate(rows: &[Envelope], responses: &[Response], seed: u64) -> Result<()> {
    let question = &rows[0].request.questions[0];
    let labelled =
        index::sample(&mut ChaCha8Rng::seed_from_u64(!seed), rows.len(), LABELS.min(rows.len()));
    let (labelled, mut survey) =
        (HashSet::<_>::from_iter(labelled), Survey::new(question, question.keys()));
    for (index, Envelope { request, expected, .. }) in rows.iter().enumerate() {
        survey.add(
            Example::new(
                0,
                request.clone(),
                expected.as_ref().filter(|_| labelled.contains(&index)),
            )?,
            None,
        );
    }
    let with = |row: fn(usize) -> usize| {
        survey.estimate(MARGIN, seed, |rows| {
            Ok(rows.iter().map(|&it| Some(responses[row(it)].answers[0].weights())).collect())
        })
    };
    println!("{}", json!({"corrected": with(|row| row)?, "labels_alone": with(|_| 0)?}));
    Ok(())
}

/// Trains with the first of the `seeds`, and certifies with each.
fn agree(
    rows: &[Envelope],
    saved: &Saved,
    promise: &Promise,
    seeds: impl Iterator<Item = u64>,
) -> Result<()> {
    let (questions, mut seeds) = (&rows[0].request.questions, seeds.peekable());
    let job = Distillation { questions, rows: rows.len(), layers: 2, promise };
    let mut taught = Replayed { saved, judged: HashSet::new() };
    let trained = job.train(&mut taught, seeds.peek().copied().unwrap_or(0))?;
    let mut own = None;
    for seed in seeds {
        let mut teacher = taught.clone();
        let certified =
            trained.as_ref().ok().map(|it| it.certify(&mut teacher, seed)).transpose()?;
        // For each pair of the model's decision and the job's, its rows.
        let (mut pairs, mut by_head) = (HashMap::<_, usize>::new(), 0);
        for (row, key) in saved.keys.iter().enumerate() {
            let truth = &response_of(key, saved).ok_or("no response")?.answers[0];
            let mut answer = truth;
            if let Some(Ok(it)) = certified.as_ref().filter(|_| !teacher.judged.contains(key)) {
                let own: &Answer =
                    &own.get_or_insert_with(|| saved.answers_of(&it.cascade, &questions[0]))[row];
                if Cascade::margin([own], promise.wanted.as_ref()) >= it.cascade.least_margin {
                    (answer, by_head) = (own, by_head + 1);
                }
            }
            *pairs
                .entry([truth, answer].map(|it| promise.decisions(std::slice::from_ref(it))[0][0]))
                .or_default() += 1;
        }
        let pairs: Value = pairs
            .into_iter()
            .map(|([full, given], rows)| json!({"full": full, "given": given, "rows": rows}))
            .collect();
        println!("{}", json!({"by_head": by_head, "pairs": pairs}));
    }
    Ok(())
}

/// Every row's hidden states and response.
struct Saved {
    keys: Vec<Key>,
    observations: HashMap<Key, Observation>,
}

impl Saved {
    fn read(rows: &[Envelope], responses: Vec<Response>, cache: &str) -> Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(cache)?;
        let mut cache = Cache::open(Some(file))?;
        let keys: Vec<_> = rows.iter().map(|row| sha256(row.request.state.to_string())).collect();
        let features = [Pooling::StateMean, Pooling::StateMax, Pooling::StateMin]
            .map(|pooling| Feature { layer: 1, pooling });
        let missing: Vec<_> =
            keys.iter().zip(rows).filter(|(key, _)| cache.get(key).is_none()).collect();
        let engine = Engine::load(EngineConfig::auto())?;
        for chunk in missing.chunks(256) {
            let (mut submitter, observed) = engine
                .observe(Observing { needs_zero_shot: false, features: Some(features.into()) });
            chunk.iter().for_each(|(_, row)| submitter.submit(&row.request));
            drop(submitter);
            for ((key, _), observations) in chunk.iter().zip(observed) {
                cache.put(key, observations?.remove(0))?;
            }
        }
        let mut observations = HashMap::new();
        for (key, response) in keys.iter().zip(responses) {
            let tokens = response.usage.input_tokens as usize;
            let observation = Observation {
                vectors: features
                    .iter()
                    .map(|&it| cache.vector(key, it))
                    .collect::<io::Result<_>>()?,
                zero_shot: Some(ZeroShotAnswer {
                    scores: Vec::new(),
                    tokens_per_candidate: 1.0,
                    tokens,
                }),
                response: Some(response),
                ..cache.get(key).ok_or("a row was not observed")?.clone()
            };
            observations.insert(question_key(key, 0), observation);
        }
        Ok(Self { keys, observations })
    }

    fn answers_of(&self, cascade: &Cascade, question: &jet_core::Question) -> Vec<Answer> {
        let scores = |key| {
            cascade.heads[0].scores(
                question,
                &self.observations[&question_key(key, 0)].vectors,
                &[],
            )
        };
        self.keys.iter().map(|key| scoring::answer_from_scores(question, &scores(key))).collect()
    }
}

impl FeatureStore for Saved {
    fn get(&self, key: &Key) -> Option<&Observation> {
        self.observations.get(key)
    }

    fn vector(&self, key: &Key, feature: Feature) -> io::Result<Vec<f32>> {
        let Observation { features, vectors, .. } = &self.observations[key];
        let at = features.iter().position(|it| *it == feature);
        at.map(|at| vectors[at].clone()).ok_or_else(|| io::Error::other("no such feature"))
    }
}

#[derive(Clone)]
struct Replayed<'a> {
    saved: &'a Saved,
    judged: HashSet<Key>,
}

impl Teacher for Replayed<'_> {
    fn observe(
        &mut self,
        rows: &[usize],
        _: &Arc<[Feature]>,
        with_answers: bool,
    ) -> std::result::Result<Vec<Key>, jet_core::Error> {
        let keys: Vec<_> = rows.iter().map(|&row| self.saved.keys[row]).collect();
        self.judged.extend(keys.iter().filter(|_| with_answers));
        Ok(keys)
    }

    fn store(&self) -> &dyn FeatureStore {
        self.saved
    }
}
