//! Runs tasks that take many passes side by side, so that each pass over the weights serves them all.

use super::evaluator::Evaluator;
use super::open_task::OpenTask;
use super::rules::{Rules, ShouldStop};
use crate::Error;
use crate::plan::{Limits, Runtime, Symbol, Tree};

/// With so many tokens in a pass, arithmetic and not memory sets its pace, and more gain nothing.
const MOST_OPEN_TASKS: usize = 32;

/// A pass takes little longer for so many tokens than for one, so drafts may fill it to here.
const CHEAP_PASS_TOKENS: usize = 8;

/// Takes the tasks to their ends. Each must have chosen its reads. As one ends, the next begins.
pub(super) fn take<R: Runtime>(
    evaluator: &mut Evaluator<R>,
    rules: &Rules,
    tasks: Vec<&mut OpenTask>,
    stop: ShouldStop,
) -> Result<(), Error> {
    let Some(first) = tasks.first() else { return Ok(()) };
    let width = width(evaluator.limits()?, first.is_reasoning());
    evaluator.reserve_together(cells_together(tasks.iter().take(width).map(|task| &**task)));
    let limits = evaluator.limits()?;

    let mut waiting = tasks.into_iter().peekable();
    let mut open: Vec<&mut OpenTask> = Vec::new();
    while !open.is_empty() || waiting.peek().is_some() {
        let resumed = open.len();
        while let Some(task) = waiting.next_if(|next| {
            let all = open.iter().chain([next]).map(|task| &**task);
            open.is_empty() || (open.len() < width && cells_together(all) <= limits.cells)
        }) {
            open.push(task);
        }
        // A wrong guess has to be taken back.
        let drafts = limits.can_roll_back && !rules.reference;
        let draft_tokens =
            if drafts { CHEAP_PASS_TOKENS / open.len() } else { 0 }.saturating_sub(1);

        let mut tree = Tree::default();
        let mut nodes = Vec::with_capacity(open.len());
        for (index, task) in open.iter_mut().enumerate() {
            let end = match index < resumed {
                true => tree.resume(task.path()),
                false => tree.extend(Tree::ROOT, task.path()),
            };
            if task.is_reasoning() || (task.reads_again(rules) && limits.can_roll_back) {
                tree.hold(end);
            }
            nodes.push(task.ask(&mut tree, end, draft_tokens));
        }
        if let (Some(last), Some(next)) = (open[resumed..].last(), waiting.peek()) {
            let parting = tree.extend(Tree::ROOT, common_start(last, next));
            tree.keep(parting);
        }
        let readings = evaluator.evaluate(&tree, stop)?;
        open.iter_mut().zip(nodes).try_for_each(|(task, nodes)| task.absorb(&readings, &nodes))?;
        open.retain_mut(|task| task.choose_reads(rules));
    }
    Ok(())
}

/// How many tasks may be open at once. Half of the sequences stay free for their candidates.
fn width(limits: Limits, is_reasoning: bool) -> usize {
    // Forks are read by going back to the prompt, which costs a recurrent model a kept state each.
    let most = if is_reasoning || limits.can_roll_back { MOST_OPEN_TASKS } else { 1 };
    most.min(limits.sequences / 2).min(limits.output_rows)
}

/// At least the cells that the tasks' longest paths fill together.
fn cells_together<'j, 'a: 'j>(tasks: impl Iterator<Item = &'j OpenTask<'a>>) -> usize {
    let mut previous = None;
    let own_cells = |task| {
        let shared = previous.replace(task).into_iter().flat_map(|other| common_start(other, task));
        task.cells() - shared.map(Symbol::cells).sum::<usize>()
    };
    tasks.map(own_cells).sum()
}

fn common_start(a: &OpenTask, b: &OpenTask) -> impl Iterator<Item = Symbol> {
    let pairs = a.task.prompt.symbols().zip(b.task.prompt.symbols());
    pairs.take_while(|(a, b)| a == b).map(|(symbol, _)| symbol)
}
