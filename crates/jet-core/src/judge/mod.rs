//! Gets the candidates' log-probabilities from a runtime, with as little work as the rule allows.

mod drafts;
mod evaluator;
mod forks;
mod logprobs;
mod memo;
mod open_task;
mod outcome;
mod rules;
#[cfg(test)]
mod tests;
mod thinking;
#[cfg(test)]
mod thinking_tests;
mod turns;

use evaluator::Evaluator;
use memo::Memo;
use open_task::OpenTask;
pub use outcome::{Outcome, ResponseBuilder};
pub use rules::{Rules, ShouldStop, check_stop};
pub use thinking::Thinker;

use crate::plan::{Runtime, Tree};
use crate::prompt::Task;
use crate::{Error, Scoring};

/// Scores tasks on one runtime.
pub struct Judge<R> {
    evaluator: Evaluator<R>,
    rules: Rules,
    memo: Memo,
    tokens_needed: u64,
}

impl<R: Runtime> Judge<R> {
    /// Gives the runtime its first, small cache.
    pub fn new(runtime: R, rules: Rules) -> Result<Self, Error> {
        let evaluator = Evaluator::new(runtime, rules.context_size)?;
        Ok(Self { evaluator, rules, memo: Memo::default(), tokens_needed: 0 })
    }

    pub fn runtime(&self) -> &R {
        &self.evaluator.runtime
    }

    #[cfg(test)]
    fn runtime_mut(&mut self) -> &mut R {
        &mut self.evaluator.runtime
    }

    /// Tokens and image embeddings sent through the model so far.
    pub fn tokens_evaluated(&self) -> u64 {
        self.evaluator.evaluated
    }

    /// What the answers so far would have cost with nothing shared between questions.
    pub fn tokens_needed(&self) -> u64 {
        self.tokens_needed
    }

    /// Scores the tasks together. After a failure the judge is still fit for more.
    pub fn score(&mut self, given: &[&Task], stop: ShouldStop) -> Result<Vec<Outcome>, Error> {
        let mut tasks: Vec<OpenTask> = given.iter().map(|task| OpenTask::new(task, None)).collect();
        if self.rules.reference {
            self.complete(&mut tasks, stop)?;
        } else {
            let keys: Vec<_> = given.iter().map(|task| Memo::key(task)).collect();
            for (task, key) in tasks.iter_mut().zip(&keys) {
                self.memo.recall(key, &mut task.logprobs);
            }
            self.complete(&mut tasks, stop)?;
            for (task, key) in tasks.iter().zip(keys) {
                self.memo.remember(key, &task.logprobs);
            }
        }
        Ok(tasks.into_iter().map(|task| self.outcome(task)).collect())
    }

    /// Like `score`, for tasks whose prompts end in an open reasoning block. They think side by
    /// side, and each is scored as soon as it is done, while its reasoning is cached.
    pub fn think_and_score(
        &mut self,
        given: &[&Task],
        thinker: &Thinker,
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let mut tasks: Vec<OpenTask> =
            given.iter().map(|task| OpenTask::new(task, Some(thinker))).collect();
        self.complete(&mut tasks, stop)?;
        Ok(tasks.into_iter().map(|task| self.outcome(task)).collect())
    }

    /// Reads all that the rule needs.
    fn complete(&mut self, tasks: &mut [OpenTask], stop: ShouldStop) -> Result<(), Error> {
        self.evaluator.reserve(tasks.iter().map(OpenTask::cells).max().unwrap_or(0));
        if self.rules.reference {
            return tasks.iter_mut().try_for_each(|task| self.complete_unshared(task, stop));
        }
        let mut unfinished: Vec<_> = tasks
            .iter_mut()
            .filter_map(|task| task.choose_reads(&self.rules).then_some(task))
            .collect();
        // Rounding depends on a token's place in its batch. In a canonical order, the order in
        // which a user wrote questions and options cannot change even that.
        unfinished.sort_by(|a, b| a.prompt.tail.cmp(&b.prompt.tail));
        let (in_turns, mut at_once): (Vec<_>, Vec<_>) =
            unfinished.into_iter().partition(|task| task.is_reasoning() || task.prunes);
        self.read(&mut at_once, stop)?;
        turns::take(&mut self.evaluator, &self.rules, in_turns, stop)
    }

    fn complete_unshared(&mut self, task: &mut OpenTask, stop: ShouldStop) -> Result<(), Error> {
        if task.is_reasoning() {
            self.evaluator.forget();
            turns::take(&mut self.evaluator, &self.rules, vec![&mut *task], stop)?;
        }
        for candidate in 0..task.logprobs.len() {
            self.evaluator.forget();
            task.wanted = task.unread(candidate..candidate + 1);
            self.read(&mut [&mut *task], stop)?;
        }
        Ok(())
    }

    /// Evaluates what the tasks want as one tree.
    fn read(&mut self, tasks: &mut [&mut OpenTask], stop: ShouldStop) -> Result<(), Error> {
        if tasks.is_empty() {
            return Ok(());
        }
        let mut tree = Tree::default();
        let ask = |task: &mut &mut OpenTask| {
            let end = tree.extend(Tree::ROOT, task.path());
            task.ask(&mut tree, end, 0)
        };
        let nodes: Vec<_> = tasks.iter_mut().map(ask).collect();
        let readings = self.evaluator.evaluate(&tree, stop)?;
        tasks.iter_mut().zip(nodes).try_for_each(|(task, nodes)| task.absorb(&readings, &nodes))
    }

    fn outcome(&mut self, open: OpenTask) -> Outcome {
        self.tokens_needed += open.tokens_needed() as u64;
        let logprobs = match self.rules.scoring {
            Scoring::Constrained => forks::resolve(&open.task.candidates, &open.logprobs).logprobs,
            _ => {
                open.logprobs.iter().map(|read| read.iter().flatten().copied().collect()).collect()
            }
        };
        Outcome { logprobs, thought: open.thought, priors: None }
    }
}
