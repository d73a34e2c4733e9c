//! Gets the candidates' log-probabilities from a runtime, with as little work as the rule allows.

mod evaluator;
mod forks;
mod job;
mod memo;
mod outcome;
#[cfg(test)]
mod tests;
mod thinking;

use std::borrow::Cow;

use evaluator::Evaluator;
use job::{Job, Known, Place};
use memo::Memo;
pub use outcome::{Outcome, ResponseBuilder};
pub use thinking::Thinker;

use crate::plan::{Runtime, Tree};
use crate::prompt::Task;
use crate::{Error, Scoring, Thought};

/// The most weight of one question that pruning under `constrained` may misplace.
const PRUNING_BOUND: f64 = 0.004;

/// Pruning takes a decode for each level of forks, which a question with few cannot earn back.
const FEWEST_FORKS_TO_PRUNE: usize = 8;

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
    pub thinker: Option<Thinker>,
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
        let budget = self.rules.thinker.as_ref().map_or(0, |thinker| thinker.budget);
        self.evaluator.reserve(tasks.iter().map(|task| task.cells() + budget).max().unwrap_or(0));
        if self.rules.thinker.is_some() {
            return (0..tasks.len()).map(|i| self.think_and_score(tasks, i, stop)).collect();
        }
        let mut jobs: Vec<Job> =
            tasks.iter().map(|task| Job::new(task, Cow::Borrowed(&task.prompt))).collect();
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
        Ok(jobs.iter().map(|job| self.outcome(job, None)).collect())
    }

    /// Questions think one at a time and are scored at once, while their reasoning is cached.
    fn think_and_score(
        &mut self,
        tasks: &[&Task],
        index: usize,
        stop: ShouldStop,
    ) -> Result<Outcome, Error> {
        let task = tasks[index];
        let shared_with_next = tasks.get(index + 1).map_or(0, |next| {
            task.prompt.symbols().zip(next.prompt.symbols()).take_while(|(a, b)| a == b).count()
        });
        if self.rules.reference {
            self.evaluator.forget();
        }
        let thinker = self.rules.thinker.as_ref();
        let thought = thinker
            .map(|thinker| thinker.think(&mut self.evaluator, &task.prompt, shared_with_next, stop))
            .transpose()?;
        let mut prompt = task.prompt.clone();
        prompt.tail.extend(thought.iter().flat_map(|thought| &thought.tokens).chain(&task.closing));
        let mut jobs = [Job::new(task, Cow::Owned(prompt))];
        self.complete(&mut jobs, stop)?;
        Ok(self.outcome(&jobs[0], thought))
    }

    /// Reads all that the rule needs.
    fn complete(&mut self, jobs: &mut [Job], stop: ShouldStop) -> Result<(), Error> {
        if self.rules.reference {
            return jobs.iter_mut().try_for_each(|job| self.complete_unshared(job, stop));
        }
        let (mut together, mut pruned) = (Vec::new(), Vec::new());
        for job in jobs {
            if self.rules.scoring == Scoring::Constrained {
                let open = forks::resolve(&job.task.candidates, &job.known).open;
                if self.rules.prune && open.len() >= FEWEST_FORKS_TO_PRUNE {
                    pruned.push(job);
                    continue;
                }
                job.wanted = open.into_iter().flat_map(|fork| fork.places).collect();
            } else {
                job.wanted = job.unknown(0..job.known.len());
            }
            together.push(job);
        }
        self.read(&mut together, stop)?;
        // One question at a time, so that its prompt stays cached from one level to the next.
        for job in pruned {
            loop {
                job.wanted = forks::resolve(&job.task.candidates, &job.known).worth_reading();
                if job.wanted.is_empty() {
                    break;
                }
                self.read(&mut [&mut *job], stop)?;
            }
        }
        Ok(())
    }

    fn complete_unshared(&mut self, job: &mut Job, stop: ShouldStop) -> Result<(), Error> {
        for candidate in 0..job.known.len() {
            self.evaluator.forget();
            job.wanted = job.unknown(candidate..candidate + 1);
            self.read(&mut [&mut *job], stop)?;
        }
        Ok(())
    }

    /// Evaluates what the jobs want as one tree.
    fn read(&mut self, jobs: &mut [&mut Job], stop: ShouldStop) -> Result<(), Error> {
        // Rounding depends on a token's place in its batch. In a canonical order, the order in
        // which a user wrote questions and options cannot change even that.
        jobs.sort_by(|a, b| a.prompt.tail.cmp(&b.prompt.tail));
        let mut tree = Tree::default();
        let nodes: Vec<_> = jobs.iter_mut().map(|job| job.ask(&mut tree)).collect();
        let readings = self.evaluator.evaluate(&tree, stop)?;
        for (job, nodes) in jobs.iter_mut().zip(nodes) {
            for (&(candidate, index), node) in job.wanted.iter().zip(nodes) {
                let token = job.task.candidates[candidate].tokens[index];
                job.known[candidate][index] = Some(readings.logprob(node, token)?);
            }
        }
        Ok(())
    }

    fn outcome(&mut self, job: &Job, thought: Option<Thought>) -> Outcome {
        self.unshared_tokens += job.tokens_needed() as u64;
        let logprobs = match self.rules.scoring {
            Scoring::Constrained => forks::resolve(&job.task.candidates, &job.known).logprobs,
            _ => job.known.iter().map(|known| known.iter().flatten().copied().collect()).collect(),
        };
        Outcome { logprobs, thought }
    }
}
