//! Gets the candidates' log-probabilities from a runtime, with as little work as the rule allows.

mod drafts;
mod evaluator;
mod forks;
mod job;
mod memo;
mod outcome;
#[cfg(test)]
mod tests;
mod thinking;
#[cfg(test)]
mod thinking_tests;
mod turns;

use evaluator::Evaluator;
use job::{Job, Known, Place};
use memo::Memo;
pub use outcome::{Outcome, ResponseBuilder};
pub use thinking::Thinker;

use crate::plan::{Runtime, Tree};
use crate::prompt::Task;
use crate::{Error, Scoring};

/// The most weight of one question that pruning under `constrained` may misplace.
const PRUNING_BOUND: f64 = 0.004;

/// Polled between steps; true abandons the work.
pub type ShouldStop<'a> = &'a dyn Fn() -> bool;

/// How a judge scores.
pub struct Rules {
    pub scoring: Scoring,
    /// Score each candidate alone from an empty cache.
    pub reference: bool,
    /// Let `constrained` skip forks that lead to negligible weight.
    pub prune: bool,
    /// The most cells that the cache may grow to. Every task must fit in it.
    pub context_size: usize,
}

/// Scores tasks on one runtime.
pub struct Judge<R> {
    evaluator: Evaluator<R>,
    rules: Rules,
    memo: Memo,
    /// What the work so far would have cost with nothing shared between questions.
    unshared_tokens: u64,
}

impl<R: Runtime> Judge<R> {
    /// Gives the runtime its first, small cache.
    pub fn new(runtime: R, rules: Rules) -> Result<Self, Error> {
        let evaluator = Evaluator::new(runtime, rules.context_size)?;
        Ok(Self { evaluator, rules, memo: Memo::default(), unshared_tokens: 0 })
    }

    pub fn runtime(&self) -> &R {
        &self.evaluator.runtime
    }

    pub fn runtime_mut(&mut self) -> &mut R {
        &mut self.evaluator.runtime
    }

    /// Tokens and image embeddings sent through the model so far.
    pub fn tokens_evaluated(&self) -> u64 {
        self.evaluator.evaluated
    }

    /// Tokens that questions needed, but found already evaluated.
    pub fn tokens_reused(&self) -> u64 {
        self.unshared_tokens.saturating_sub(self.evaluator.evaluated)
    }

    /// Scores the tasks together. After a failure the judge is still fit for more.
    pub fn score(&mut self, tasks: &[&Task], stop: ShouldStop) -> Result<Vec<Outcome>, Error> {
        let mut jobs: Vec<Job> = tasks.iter().map(|task| Job::new(task, None)).collect();
        if self.rules.reference {
            self.complete(&mut jobs, stop)?;
        } else {
            let keys: Vec<_> = tasks.iter().map(|task| Memo::key(task)).collect();
            for (job, key) in jobs.iter_mut().zip(&keys) {
                self.memo.recall(key, &mut job.known);
            }
            self.complete(&mut jobs, stop)?;
            for (job, key) in jobs.iter().zip(keys) {
                self.memo.remember(key, &job.known);
            }
        }
        Ok(jobs.into_iter().map(|job| self.outcome(job)).collect())
    }

    /// Like `score`, for tasks whose prompts end in an open reasoning block. They think side by
    /// side, and each is scored as soon as it is done, while its reasoning is cached.
    pub fn think_and_score(
        &mut self,
        tasks: &[&Task],
        thinker: &Thinker,
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let mut jobs: Vec<Job> = tasks.iter().map(|task| Job::new(task, Some(thinker))).collect();
        self.complete(&mut jobs, stop)?;
        Ok(jobs.into_iter().map(|job| self.outcome(job)).collect())
    }

    /// Reads all that the rule needs.
    fn complete(&mut self, jobs: &mut [Job], stop: ShouldStop) -> Result<(), Error> {
        self.evaluator.reserve(jobs.iter().map(Job::cells).max().unwrap_or(0));
        if self.rules.reference {
            return jobs.iter_mut().try_for_each(|job| self.complete_unshared(job, stop));
        }
        let mut unfinished: Vec<_> = jobs
            .iter_mut()
            .filter_map(|job| job.choose_reads(&self.rules).then_some(job))
            .collect();
        // Rounding depends on a token's place in its batch. In a canonical order, the order in
        // which a user wrote questions and options cannot change even that.
        unfinished.sort_by(|a, b| a.prompt.tail.cmp(&b.prompt.tail));
        let (in_turns, mut at_once): (Vec<_>, Vec<_>) =
            unfinished.into_iter().partition(|job| job.is_reasoning() || job.prunes);
        self.read(&mut at_once, stop)?;
        turns::take(&mut self.evaluator, &self.rules, in_turns, stop)
    }

    fn complete_unshared(&mut self, job: &mut Job, stop: ShouldStop) -> Result<(), Error> {
        if job.is_reasoning() {
            self.evaluator.forget();
            turns::take(&mut self.evaluator, &self.rules, vec![&mut *job], stop)?;
        }
        for candidate in 0..job.known.len() {
            self.evaluator.forget();
            job.wanted = job.unknown(candidate..candidate + 1);
            self.read(&mut [&mut *job], stop)?;
        }
        Ok(())
    }

    /// Evaluates what the jobs want as one tree.
    fn read(&mut self, jobs: &mut [&mut Job], stop: ShouldStop) -> Result<(), Error> {
        if jobs.is_empty() {
            return Ok(());
        }
        let mut tree = Tree::default();
        let ask = |job: &mut &mut Job| {
            let end = tree.extend(Tree::ROOT, job.path());
            job.ask(&mut tree, end, 0)
        };
        let nodes: Vec<_> = jobs.iter_mut().map(ask).collect();
        let readings = self.evaluator.evaluate(&tree, stop)?;
        jobs.iter_mut().zip(nodes).try_for_each(|(job, nodes)| job.absorb(&readings, &nodes))
    }

    fn outcome(&mut self, job: Job) -> Outcome {
        self.unshared_tokens += job.tokens_needed() as u64;
        let logprobs = match self.rules.scoring {
            Scoring::Constrained => forks::resolve(&job.task.candidates, &job.known).logprobs,
            _ => job.known.iter().map(|known| known.iter().flatten().copied().collect()).collect(),
        };
        Outcome { logprobs, thought: job.thought, priors: None }
    }
}
