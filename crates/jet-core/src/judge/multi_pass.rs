//! Continuous batching, for tasks that take many passes.
//!
//! Thinking needs a pass for each token, and pruning one for each level of forks. A pass of few
//! tokens takes as long as reading the weights does, so the next steps of many tasks go into one
//! tree. Each tree *holds* the sequences that the next one *resumes*, so they are not evicted.
//!
//! While few tasks are thinking, the spare room in a pass is used for speculative decoding. Every
//! token is still sampled as it would be with no draft, so a right one only saves a pass.

use super::evaluator::Evaluator;
use super::rules::{Rules, ShouldStop};
use super::task_state::TaskState;
use crate::Error;
use crate::plan::{Limits, Runtime, Symbol, Tree};

/// A pass of so many tokens is bound by arithmetic and not by memory, so more gain nothing.
const MOST_ACTIVE_TASKS: usize = 32;

/// A pass takes little longer for so many tokens than for one, so drafts may fill it to here.
const CHEAP_PASS_TOKENS: usize = 8;

/// Runs the tasks until all are done. Each must have chosen its reads. As one ends, the next
/// begins.
pub(super) fn run<R: Runtime>(
    evaluator: &mut Evaluator<R>,
    rules: &Rules,
    tasks: Vec<&mut TaskState>,
    stop: ShouldStop,
) -> Result<(), Error> {
    let Some(first) = tasks.first() else { return Ok(()) };
    let width = width(evaluator.limits()?, first.is_reasoning());
    evaluator.reserve_together(cells_together(tasks.iter().take(width).map(|task| &**task)));
    let limits = evaluator.limits()?;

    let mut waiting = tasks.into_iter().peekable();
    let mut active: Vec<&mut TaskState> = Vec::new();
    while !active.is_empty() || waiting.peek().is_some() {
        let resumed = active.len();
        while let Some(task) = waiting.next_if(|next| {
            let all = active.iter().chain([next]).map(|task| &**task);
            active.is_empty() || (active.len() < width && cells_together(all) <= limits.cells)
        }) {
            active.push(task);
        }
        // A rejected draft must be rolled back, which a recurrent model cannot do.
        let drafts = limits.can_roll_back && !rules.reference;
        let draft_tokens =
            if drafts { CHEAP_PASS_TOKENS / active.len() } else { 0 }.saturating_sub(1);

        let mut tree = Tree::default();
        let mut nodes = Vec::with_capacity(active.len());
        for (index, task) in active.iter_mut().enumerate() {
            let end = match index < resumed {
                true => tree.resume(task.path()),
                false => tree.extend(Tree::ROOT, task.path()),
            };
            if task.is_reasoning() || (task.reads_again(rules) && limits.can_roll_back) {
                tree.hold(end);
            }
            nodes.push(task.ask(&mut tree, end, draft_tokens));
        }
        if let (Some(last), Some(next)) = (active[resumed..].last(), waiting.peek()) {
            let branch_point = tree.extend(Tree::ROOT, common_start(last, next));
            tree.keep(branch_point);
        }
        let readings = evaluator.evaluate(&tree, stop)?;
        active
            .iter_mut()
            .zip(nodes)
            .try_for_each(|(task, nodes)| task.record(&readings, &nodes))?;
        active.retain_mut(|task| task.choose_reads(rules));
    }
    Ok(())
}

/// How many tasks may be active at once. Half of the sequences stay free for their candidates.
fn width(limits: Limits, is_reasoning: bool) -> usize {
    // Forks are read by going back to the prompt, which costs a recurrent model a kept state each.
    let most = if is_reasoning || limits.can_roll_back { MOST_ACTIVE_TASKS } else { 1 };
    most.min(limits.sequences / 2).min(limits.output_rows)
}

/// At least the cells that the tasks' longest paths fill together.
fn cells_together<'j, 'a: 'j>(tasks: impl Iterator<Item = &'j TaskState<'a>>) -> usize {
    let mut previous = None;
    let own_cells = |task| {
        let shared = previous.replace(task).into_iter().flat_map(|other| common_start(other, task));
        task.cells() - shared.map(Symbol::cells).sum::<usize>()
    };
    tasks.map(own_cells).sum()
}

fn common_start(a: &TaskState, b: &TaskState) -> impl Iterator<Item = Symbol> {
    let pairs = a.task.prompt.symbols().zip(b.task.prompt.symbols());
    pairs.take_while(|(a, b)| a == b).map(|(symbol, _)| symbol)
}
