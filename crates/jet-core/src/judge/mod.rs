//! Gets the candidates' log-probabilities from a runtime, with as little work as the rule allows.
//!
//! The scoring rule decides which log-probabilities a task needs, and a batch's tasks go into one
//! tree. Tasks that read hidden states join that tree too. If a batch has no others, its passes end
//! at the deepest layer that is read. The reference execution gives the same planner one candidate
//! at a time and an empty cache.

mod drafts;
mod evaluator;
mod forks;
#[cfg(test)]
mod hidden_tests;
mod logprobs;
mod memo;
mod multi_pass;
mod outcome;
mod pools;
mod readout;
mod rules;
mod shortlist;
mod task_state;
#[cfg(test)]
mod tests;
mod thinking;
#[cfg(test)]
mod thinking_tests;

use evaluator::{Evaluator, not_a_number};
use memo::Memo;
pub use outcome::Outcome;
use pools::Pools;
pub use rules::{Rules, ShouldStop, check_stop};
use task_state::TaskState;
pub use thinking::Thinker;

use crate::plan::{Runtime, Tree};
use crate::prompt::{HiddenTask, Task};
use crate::{Error, Scoring};

/// A vector for each feature of a hidden task.
pub type Vectors = Vec<Vec<f32>>;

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
        let evaluator = Evaluator::new(runtime, rules.most_cells(0))?;
        Ok(Self { evaluator, rules, memo: Memo::default(), tokens_needed: 0 })
    }

    pub fn runtime(&mut self) -> &mut R {
        &mut self.evaluator.runtime
    }

    /// Tokens and image embeddings sent through the model since the last call.
    pub fn take_tokens_evaluated(&mut self) -> u64 {
        std::mem::take(&mut self.evaluator.evaluated)
    }

    /// What the answers since the last call would have cost with nothing shared between questions.
    pub fn take_tokens_needed(&mut self) -> u64 {
        std::mem::take(&mut self.tokens_needed)
    }

    /// Scores the tasks together. After a failure the judge can still be used.
    pub fn score(&mut self, given: &[&Task], stop: ShouldStop) -> Result<Vec<Outcome>, Error> {
        Ok(self.score_and_tap(given, &[], stop)?.0)
    }

    /// Also reads hidden states, in the same passes. With no task to score, those end at the
    /// deepest layer that is read.
    pub fn score_and_tap(
        &mut self,
        given: &[&Task],
        hidden: &[&HiddenTask],
        stop: ShouldStop,
    ) -> Result<(Vec<Outcome>, Vec<Vectors>), Error> {
        let mut tasks: Vec<TaskState> =
            given.iter().map(|task| TaskState::new(task, None)).collect();
        let keys = given.iter().filter(|_| !self.rules.reference).map(|task| Memo::key(task));
        let keys: Vec<_> = keys.collect();
        for (task, key) in tasks.iter_mut().zip(&keys) {
            if let Some(logprobs) = self.memo.get(key) {
                task.restore(logprobs.clone());
            }
        }
        let vectors = self.complete(&mut tasks, hidden, stop)?;
        for (task, key) in tasks.iter().zip(keys) {
            self.memo.insert(key, &task.logprobs);
        }
        self.tokens_needed += hidden.iter().map(|it| it.task.cells() as u64).sum::<u64>();
        Ok((tasks.into_iter().map(|task| self.outcome(task)).collect(), vectors))
    }

    /// Like `score`, for tasks whose prompts end in an open reasoning block. They think side by
    /// side, and each is scored as soon as it is done, while its reasoning is cached.
    pub fn think_and_score(
        &mut self,
        given: &[&Task],
        thinker: &Thinker,
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let mut tasks: Vec<TaskState> =
            given.iter().map(|task| TaskState::new(task, Some(thinker))).collect();
        self.complete(&mut tasks, &[], stop)?;
        Ok(tasks.into_iter().map(|task| self.outcome(task)).collect())
    }

    /// Reads all that the rule needs, and the hidden states.
    fn complete(
        &mut self,
        tasks: &mut [TaskState],
        hidden: &[&HiddenTask],
        stop: ShouldStop,
    ) -> Result<Vec<Vectors>, Error> {
        let rules = self.rules;
        let mut vectors = vec![Vectors::new(); hidden.len()];
        for is_short in [true, false] {
            let belongs = |cells| (cells <= rules.most_cells(0)) == is_short;
            let tasks = tasks.iter_mut().filter(|task| belongs(task.cells())).collect();
            let hidden = hidden.iter().zip(&mut vectors).filter(|(it, _)| belongs(it.task.cells()));
            let (hidden, places): (Vec<&HiddenTask>, Vec<_>) = hidden.unzip();
            // A NaN spreads to other sequences' cells, so a retry must start from an empty cache.
            let found = self.complete_in_one_cache(tasks, &hidden, stop);
            let found = found.inspect_err(|_| self.evaluator.invalidate())?;
            places.into_iter().zip(found).for_each(|(place, found)| *place = found);
        }
        Ok(vectors)
    }

    fn complete_in_one_cache(
        &mut self,
        mut tasks: Vec<&mut TaskState>,
        hidden: &[&HiddenTask],
        stop: ShouldStop,
    ) -> Result<Vec<Vectors>, Error> {
        let cells = tasks.iter().map(|it| it.cells());
        let cells = cells.chain(hidden.iter().map(|it| it.task.cells()));
        let Some(longest) = cells.max() else { return Ok(Vec::new()) };
        self.evaluator.reserve(longest, self.rules.most_cells(longest));
        if self.rules.reference || self.rules.is_bidirectional {
            tasks.iter_mut().try_for_each(|task| self.complete_unshared(task, stop))?;
            let mut vectors = Vec::new();
            for alone in hidden.chunks(1) {
                self.evaluator.invalidate();
                vectors.extend(self.read(&mut [], alone, !self.rules.reference, stop)?);
            }
            return Ok(vectors);
        }
        // A pass that ends early leaves cells that scoring cannot use.
        let ends_early = tasks.is_empty();
        let mut unfinished: Vec<_> = tasks
            .into_iter()
            .filter_map(|task| task.choose_reads(&self.rules).then_some(task))
            .collect();
        // On llama.cpp's kernels, rounding depends on a token's place in its batch. In a canonical
        // order, the order in which a user wrote questions and options cannot change even that.
        unfinished.sort_by(|a, b| a.prompt.tail.cmp(&b.prompt.tail));
        let (many_passes, mut one_pass): (Vec<_>, Vec<_>) = unfinished
            .into_iter()
            .partition(|task| task.is_reasoning() || task.reads_again(&self.rules));
        let vectors = self.read(&mut one_pass, hidden, ends_early, stop)?;
        multi_pass::run(&mut self.evaluator, &self.rules, many_passes, stop)?;
        Ok(vectors)
    }

    fn complete_unshared(&mut self, task: &mut TaskState, stop: ShouldStop) -> Result<(), Error> {
        if task.is_reasoning() {
            self.evaluator.invalidate();
            multi_pass::run(&mut self.evaluator, &self.rules, vec![&mut *task], stop)?;
        }
        for candidate in 0..task.logprobs.len() {
            task.wanted = task.unread([candidate]);
            // A readout gives all the candidates at once.
            if !task.wanted.is_empty() {
                self.evaluator.invalidate();
                self.read(&mut [&mut *task], &[], false, stop)?;
            }
        }
        Ok(())
    }

    /// Evaluates what the tasks want as one tree.
    fn read(
        &mut self,
        tasks: &mut [&mut TaskState],
        hidden: &[&HiddenTask],
        ends_early: bool,
        stop: ShouldStop,
    ) -> Result<Vec<Vectors>, Error> {
        if tasks.is_empty() && hidden.is_empty() {
            return Ok(Vec::new());
        }
        let mut tree = Tree::default();
        let ask = |task: &mut &mut TaskState| {
            let end = tree.extend(Tree::ROOT, task.path());
            task.ask(&mut tree, end, 0)
        };
        let nodes: Vec<_> = tasks.iter_mut().map(ask).collect();
        let mut pools = Pools::tap(&mut tree, hidden);
        let taps = pools.taps(ends_early);
        let readings = self.evaluator.evaluate_tapped(&tree, &taps, &mut pools, stop)?;
        tasks.iter_mut().zip(nodes).try_for_each(|(task, nodes)| task.record(&readings, &nodes))?;
        let vectors = pools.finish();
        let is_sound = vectors.iter().flatten().flatten().all(|value| value.is_finite());
        if is_sound { Ok(vectors) } else { Err(not_a_number()) }
    }

    fn outcome(&mut self, open: TaskState) -> Outcome {
        let tokens_needed = open.tokens_needed();
        self.tokens_needed += tokens_needed as u64;
        let rule = self.rules.scoring.rule(open.task.is_long_list);
        let logprobs = match rule {
            _ if open.has_shortlist(&self.rules) => {
                shortlist::resolve(&open.task.candidates, &open.logprobs)
            }
            Scoring::Constrained => forks::resolve(&open.task.candidates, &open.logprobs).logprobs,
            _ => {
                open.logprobs.iter().map(|read| read.iter().flatten().copied().collect()).collect()
            }
        };
        Outcome { logprobs, rule, thought: open.thought, tokens_needed, ..Outcome::default() }
    }
}
