//! How much work a request is, and where a large one is cut.

use jet_core::prompt::Task;

/// The one token budget: enough to fill the model's passes, and little enough that answers keep
/// coming and nobody waits long for their turn.
pub(crate) const BATCH_TOKENS: usize = 2000;

/// Other callers' turns may push a state out of the cache. With parts of so many times its length,
/// reading it again adds little.
const PART_TOKENS_PER_STATE_TOKEN: usize = 4;

/// The work that something adds to a batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Size {
    /// What counts towards [`BATCH_TOKENS`].
    pub tokens: usize,
    /// The most that it may generate. Thoughts run side by side, so they do not fill a batch.
    pub thinking: usize,
}

impl Size {
    /// Of questions about one state: the first's prompt, and what each adds to that.
    pub fn of(tasks: &[&Task], images: usize, thinking_tokens: usize) -> Self {
        let own: usize = tasks.iter().map(|task| own_tokens(task, tasks[0])).sum();
        // An image takes far more memory and time than its tokens suggest.
        let tokens = (tasks[0].prompt.cells() + own).max(images * BATCH_TOKENS);
        Self { tokens, thinking: tasks.len() * thinking_tokens }
    }

    /// Roughly how long it keeps the model, in tokens.
    pub fn duration(self) -> usize {
        self.tokens + self.thinking
    }
}

/// Cuts a request's questions into parts that take a turn each. Most requests have one.
pub(crate) fn parts(tasks: &[&Task]) -> Vec<Vec<usize>> {
    // In this order, the order in which the questions were written changes nothing.
    let mut order: Vec<usize> = (0..tasks.len()).collect();
    order.sort_by_key(|&index| &tasks[index].prompt.tail);
    let (first, last) = (&tasks[order[0]].prompt, &tasks[order[order.len() - 1]].prompt);
    let state = first.cells() - first.tail.len() + first.tail.common_len(&last.tail);
    let most = BATCH_TOKENS.max(PART_TOKENS_PER_STATE_TOKEN * state);

    let (mut parts, mut tokens) = (Vec::<Vec<usize>>::new(), 0);
    for index in order {
        match parts.last_mut().filter(|_| tokens < most) {
            Some(part) => {
                tokens += own_tokens(tasks[index], tasks[part[0]]);
                part.push(index);
            }
            None => {
                tokens =
                    tasks[index].prompt.cells() - state + own_tokens(tasks[index], tasks[index]);
                parts.push(vec![index]);
            }
        }
    }
    parts.iter_mut().for_each(|part| part.sort_unstable());
    parts
}

/// What a task costs once the prompt of `first` is cached.
fn own_tokens(task: &Task, first: &Task) -> usize {
    let tail = &task.prompt.tail;
    let candidates: usize = task.candidates.iter().map(|it| it.tokens.len() - 1).sum();
    tail.len() - tail.common_len(&first.prompt.tail) + candidates
}
