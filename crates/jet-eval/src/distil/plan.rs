//! Foresees what a job would cost with some heads, and chooses the size of the sample that checks them.

use std::io;

use itertools::Itertools;
use jet_core::scoring::logistic;
use jet_core::{Question, QuestionKind};

use super::promise::{Checked, Minority, Promise};
use super::student::{Questions, Student};
use super::teacher::answers_of;
use crate::logistic::{self, Prior, Sample};
use crate::target::Target;
use crate::{FeatureStore, Key};

/// The sizes that are tried. The sample's responses stay in memory.
const SAMPLES: (usize, usize) = (30, 20_000);
/// Among more than two answers, only the sample shows that one is being lost. One of this size nearly
/// always holds two rows of an answer that 2% get.
const FEWEST_FOR_MANY_ANSWERS: usize = 240;

/// A job whose rows are all asked the same.
pub struct Distillation<'a> {
    pub questions: &'a Questions,
    pub rows: usize,
    /// The model's.
    pub layers: usize,
    pub promise: &'a Promise,
}

pub(super) struct Plan {
    pub sample: usize,
    /// As a share of judging in full all the rows that the model has not answered yet.
    pub work: f64,
    /// How many of the outlook's rows the heads will be sure of.
    sure: usize,
}

/// The rows that the model has not answered yet, as a random pool of the job's shows them.
pub(super) struct Outlook<'a> {
    job: &'a Distillation<'a>,
    cost: f64,
    /// Surest first.
    rows: Vec<Pooled>,
    /// The rows of the minority that the model has answered, and those that are expected besides.
    minority: (usize, f64),
}

struct Pooled {
    /// In the pool.
    place: usize,
    margin: f64,
    /// How many of the job's rows it stands for.
    weight: f64,
    /// The chance that the heads are wrong about it.
    risk: f64,
}

impl<'a> Outlook<'a> {
    pub fn new(
        job: &'a Distillation,
        student: &Student,
        minority: &Minority,
        pool: &[Key],
        store: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let check = |key| {
            Some(Checked::new(job.promise, student.held_out.get(key)?, &answers_of(key, store)?))
        };
        let held_out = student.held_out.keys().filter_map(check).collect_vec();
        let (risk, outside) =
            (risk_by_margin(&held_out), job.rows as f64 / pool.len() as f64 - 1.0);
        let (mut rows, mut expected) = (Vec::new(), 0.0);
        for (place, key) in pool.iter().enumerate() {
            let (margin, decisions, weight) = match check(key) {
                Some(row) => (row.margin, row.truth, outside),
                None => {
                    let Some(own) = student.answers(key, store)? else { continue };
                    (job.promise.margin(&own), job.promise.decisions(&own), outside + 1.0)
                }
            };
            expected += weight * f64::from(minority.has(&decisions));
            rows.push(Pooled { place, margin, weight, risk: risk(margin) });
        }
        rows.sort_by(|a, b| b.margin.total_cmp(&a.margin));
        let known = held_out.iter().filter(|row| minority.has(&row.truth)).count();
        Ok(Self { job, cost: student.cost, rows, minority: (known, expected) })
    }

    /// The cheapest, if further learning will raise the share of doubtful rows to this `power`. A larger
    /// sample costs more, but lets the heads come closer to their budget of mistakes.
    pub fn plan(&self, power: f64) -> Option<Plan> {
        let (Self { job, minority: (known, expected), .. }, (fewest, most)) = (self, SAMPLES);
        let weight = |rows: &[Pooled]| rows.iter().map(|row| row.weight).sum::<f64>();
        let plan = |sample: usize| {
            let part = sample as f64 / job.rows as f64;
            let found = ((expected * part) as usize).min(sample);
            let allowed = job.promise.allowed_mistakes(job.rows, sample, *known, found)?;
            // About the median of how many lie above the first one in the sample that is not allowed.
            let mut room = (allowed as f64 + 0.7) / part;
            let fits = |row: &&Pooled| {
                room -= row.weight * row.risk;
                room >= 0.0
            };
            let sure = self.rows.iter().take_while(fits).count();
            let doubtful = weight(&self.rows[sure..]) / weight(&self.rows).max(1.0);
            Some(Plan {
                sample,
                work: part + (1.0 - part) * (self.cost + doubtful.powf(power)),
                sure,
            })
        };
        let has_many =
            |it: &Question| it.keys().len() > if it.kind() == QuestionKind::Tags { 1 } else { 2 };
        let has_many = job.promise.wanted.is_none() && job.questions.values().any(has_many);
        let fewest = if has_many { FEWEST_FOR_MANY_ANSWERS } else { fewest };
        let sizes = std::iter::successors(Some(fewest), |size| Some(size + size / 10));
        let plans = sizes.take_while(|&size| size < most.min(job.rows)).filter_map(plan);
        plans.min_by(|a, b| a.work.total_cmp(&b.work))
    }

    /// The places in the pool of the rows that the heads would pass on, least sure first.
    pub fn doubtful(&self, plan: &Plan) -> impl Iterator<Item = usize> {
        self.rows[plan.sure..].iter().rev().map(|row| row.place)
    }
}

fn risk_by_margin(held_out: &[Checked]) -> impl Fn(f64) -> f64 + use<> {
    let sample = |row: &Checked| Sample {
        inputs: vec![vec![-row.margin], vec![1.0]],
        truth: vec![f64::from(row.own != row.truth)],
    };
    let (priors, samples) =
        ([Prior::LogNormal(0.0, 1.0), Prior::Normal(0.0, 1.0)], held_out.iter().map(sample));
    let fitted = logistic::fit(Target::Multilabel, &priors, &samples.collect_vec());
    move |margin| logistic(fitted[1] - fitted[0] * margin)
}
