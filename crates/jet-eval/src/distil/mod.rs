//! Distillation: fits heads to the model's own answers, so that they can stand in for it on the rows
//! that they are sure of.
//!
//! 1. The model answers a random sample, on which `student.rs` fits heads at several depths. `plan.rs`
//!    says which of them would make the job cheapest.
//! 2. If those cost little, they go through a pool of rows. The model answers the ones that they are
//!    least sure of, which it would have to anyway, and they are fitted again. This is active learning.
//! 3. The model answers a second random sample, from which `promise.rs` says how sure the heads must be.
//!
//! Only the last step bears on the promise. The others decide what it costs.

mod hypergeometric;
mod plan;
mod promise;
mod student;
mod teacher;

use indexmap::IndexSet;
use itertools::Itertools;
use jet_core::profile::Cascade;
use jet_core::{Error, QuestionKind};
use rand::SeedableRng;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;

pub use self::plan::Distillation;
use self::plan::{Outlook, Plan};
pub use self::promise::Promise;
use self::promise::{Checked, Minority};
use self::student::{Hyperparameters, Student};
use self::teacher::answers_of;
pub use self::teacher::{Teacher, question_key, response_of};
use crate::Key;

/// The first sample is this part of the rows, within these bounds.
const FIRST_SAMPLE: (usize, usize, usize) = (25, 100, 300);
/// It grows up to this size until it has so many rows of the minority.
const MOST_RANDOM_ROWS: usize = 1000;
const ENOUGH_OF_THE_MINORITY: usize = 10;
/// These bound the memory and the time of fitting, however large the job is.
const MOST_POOLED_ROWS: usize = 6000;
const MOST_TRAINING_ROWS: usize = 2000;
/// Fewer doubtful rows than this are not worth another fit.
const FEWEST_IN_A_ROUND: usize = 24;
/// A pool is read in vain if the heads then fail, so only heads up to this cost get one.
const MOST_COST_FOR_A_POOL: f64 = 0.06;
/// Active learning about raises the share of rows that heads pass on to this power.
const ACTIVE_LEARNING: f64 = 1.33;
/// Heads that would leave more than this share of the work are not worth their risk.
const MOST_WORK_LEFT: f64 = 0.9;

/// Why all the rows are to be judged in full.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    TooFewRows,
    RareAnswer,
    NoGoodHead,
}

/// Heads that have yet to be checked.
pub struct Trained<'a> {
    job: &'a Distillation<'a>,
    student: Student,
    minority: Minority,
    plan: Plan,
}

/// Heads that keep the promise.
#[derive(Debug, Clone)]
pub struct Certified {
    pub cascade: Cascade,
    /// About what share of the rows they will answer.
    pub share: f64,
}

impl<'a> Distillation<'a> {
    pub fn train(
        &'a self,
        teacher: &mut dyn Teacher,
        seed: u64,
    ) -> Result<Result<Trained<'a>, Obstacle>, Error> {
        let (part, fewest, most) = FIRST_SAMPLE;
        let mut size = (self.rows / part).clamp(fewest, most);
        if !self.promise.can_be_checked(self.rows, self.rows.saturating_sub(size) / 2) {
            return Ok(Err(Obstacle::TooFewRows));
        }
        let order = sample(self.rows, MOST_POOLED_ROWS, seed, 0);
        let candidates = Hyperparameters::candidates(self.layers);
        let features = candidates.iter().flat_map(|it| it.features.iter().copied());
        let features = features.sorted().dedup().collect();
        let (mut pool, most) = (Vec::new(), MOST_RANDOM_ROWS.min(self.rows / 3));
        let (minority, seen) = loop {
            pool.extend(teacher.observe(&order[pool.len()..size], &features, true)?);
            let answers = pool.iter().filter_map(|row| answers_of(row, teacher.store()));
            let (minority, seen) = self.promise.minority(answers);
            if seen >= ENOUGH_OF_THE_MINORITY || size >= most {
                break (minority, seen);
            }
            size = most.min(size + size / 2);
        };
        if seen < ENOUGH_OF_THE_MINORITY / 2 {
            return Ok(Err(Obstacle::RareAnswer));
        }

        let mut best = None::<(Student, Plan)>;
        for how in candidates {
            let student = Student::fit(self.questions, how, &pool, teacher.store())?;
            let outlook = Outlook::new(self, &student, &minority, &pool, teacher.store())?;
            let power = if student.cost <= MOST_COST_FOR_A_POOL { ACTIVE_LEARNING } else { 1.0 };
            let Some(plan) = outlook.plan(power) else { continue };
            if plan.work < best.as_ref().map_or(MOST_WORK_LEFT, |(_, best)| best.work) {
                best = Some((student, plan));
            }
        }
        let Some((student, plan)) = best else { return Ok(Err(Obstacle::NoGoodHead)) };
        let trained = Trained { job: self, student, minority, plan };
        if trained.student.cost > MOST_COST_FOR_A_POOL {
            return Ok(Ok(trained));
        }
        pool.extend(teacher.observe(&order[size..], &trained.student.how.features, false)?);
        trained.learn_actively(&order, &pool, teacher)
    }
}

impl Trained<'_> {
    /// The `pool` has the keys of the rows in `order`.
    fn learn_actively(
        mut self,
        order: &[usize],
        pool: &[Key],
        teacher: &mut dyn Teacher,
    ) -> Result<Result<Self, Obstacle>, Error> {
        // With the rows that failed, which must not be tried again.
        let mut asked: IndexSet<Key> = self.student.held_out.keys().copied().collect();
        loop {
            let outlook =
                Outlook::new(self.job, &self.student, &self.minority, pool, teacher.store())?;
            let Some(plan) = outlook.plan(1.0) else { return Ok(Err(Obstacle::NoGoodHead)) };
            let doubtful = outlook.doubtful(&plan).filter(|&at| !asked.contains(&pool[at]));
            let doubtful = doubtful.unique_by(|&at| pool[at]).collect_vec();
            // What half of them teach settles many of the others.
            let room = (asked.len() / 2).min(MOST_TRAINING_ROWS.saturating_sub(asked.len()));
            let count = (doubtful.len() / 2).min(room.max(FEWEST_IN_A_ROUND));
            if count < FEWEST_IN_A_ROUND || room == 0 {
                return Ok(Ok(Self { plan, ..self }));
            }
            let rows = doubtful[..count].iter().map(|&at| order[at]).collect_vec();
            asked.extend(teacher.observe(&rows, &self.student.how.features, true)?);
            let (how, rows) = (self.student.how, asked.iter().copied().collect_vec());
            self.student = Student::fit(self.job.questions, how, &rows, teacher.store())?;
        }
    }

    /// Every row that the model has answered by then must keep that answer.
    pub fn certify(
        &self,
        teacher: &mut dyn Teacher,
        seed: u64,
    ) -> Result<Result<Certified, Obstacle>, Error> {
        let Self { job: Distillation { questions, rows, promise, .. }, student, minority, plan } =
            self;
        let keys =
            teacher.observe(&sample(*rows, plan.sample, seed, 1), &student.how.features, true)?;
        let (store, mut checked) = (teacher.store(), Vec::new());
        for key in keys.iter().filter(|&key| !student.held_out.contains_key(key)) {
            // A row that fails does so whoever is to answer it.
            if let Some((truth, own)) = answers_of(key, store).zip(student.answers(key, store)?) {
                checked.push(Checked::new(promise, &own, &truth));
            }
        }
        let known = student.held_out.keys().filter_map(|key| answers_of(key, store));
        let known = known.filter(|answers| minority.has(&promise.decisions(answers))).count();
        let found = checked.iter().filter(|row| minority.has(&row.truth)).count();
        let allowed = promise.allowed_mistakes(*rows, keys.len(), known, found);
        let Some(least_margin) = allowed.and_then(|it| promise::least_margin(&mut checked, it))
        else {
            return Ok(Err(Obstacle::NoGoodHead));
        };
        let sure = checked.iter().filter(|row| row.margin >= least_margin).count() as f64;
        if sure <= student.cost * checked.len() as f64 {
            return Ok(Err(Obstacle::NoGoodHead));
        }
        // To check a filter for a plain yes or no is to check its whole answer.
        let kind = questions[0].kind();
        let wanted = promise
            .wanted
            .clone()
            .filter(|it| kind != QuestionKind::Noul || !it.follows_from_answer(kind));
        let cascade = Cascade { least_margin, wanted, heads: student.by_fingerprint() };
        let share = sure / keys.len() as f64 * (1.0 - keys.len() as f64 / *rows as f64);
        Ok(Ok(Certified { cascade, share }))
    }
}

/// At most `size` of so many rows, in a random order. Each `stream` of a seed is independent.
fn sample(rows: usize, size: usize, seed: u64, stream: u64) -> Vec<usize> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    index::sample(&mut rng, rows, size.min(rows)).into_vec()
}
