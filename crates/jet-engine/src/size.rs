//! How much work a request is, and where a large one is cut.

use jet_core::prompt::{Prompt, Task};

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
    /// Roughly how long it keeps the model, in tokens.
    pub fn duration(self) -> usize {
        self.tokens + self.thinking
    }
}

/// Those of a request's questions that are scored in one turn. Most requests have one part.
pub(crate) struct Part {
    pub questions: Vec<usize>,
    pub size: Size,
}

/// Cuts questions about one state into parts. `thinking_tokens` is the budget of each question.
pub(crate) fn parts(tasks: &[&Task], images: usize, thinking_tokens: usize) -> Vec<Part> {
    // In this order, the order in which the questions were written changes nothing.
    let mut order: Vec<usize> = (0..tasks.len()).collect();
    order.sort_by_key(|&index| &tasks[index].prompt.tail);
    let (mut parts, mut tokens) = (Vec::<Vec<usize>>::new(), 0);
    for (place, &index) in order.iter().enumerate() {
        let task = tasks[index];
        let previous = place.checked_sub(1).map(|before| tasks[order[before]]);
        // A cut here would have this much read again.
        let shared = previous.map_or(0, |previous| shared_cells(&previous.prompt, &task.prompt));
        let most = BATCH_TOKENS.max(PART_TOKENS_PER_STATE_TOKEN * shared);
        match parts.last_mut().filter(|_| tokens < most) {
            Some(part) => {
                tokens += task.prompt.cells() - shared;
                part.push(index);
            }
            None => {
                tokens = task.prompt.cells();
                parts.push(vec![index]);
            }
        }
        tokens += candidate_tokens(task);
    }
    let sized = |mut questions: Vec<usize>| {
        questions.sort_unstable();
        let first = tasks[questions[0]];
        let own: usize = questions.iter().map(|&index| own_tokens(tasks[index], first)).sum();
        // An image takes far more memory and time than its tokens suggest.
        let tokens = (first.prompt.cells() + own).max(images * BATCH_TOKENS);
        Part { size: Size { tokens, thinking: questions.len() * thinking_tokens }, questions }
    };
    parts.into_iter().map(sized).collect()
}

/// What a task costs once the prompt of `first` is cached.
fn own_tokens(task: &Task, first: &Task) -> usize {
    let tail = &task.prompt.tail;
    tail.len() - tail.common_len(&first.prompt.tail) + candidate_tokens(task)
}

/// A candidate's last token needs no pass.
fn candidate_tokens(task: &Task) -> usize {
    task.candidates.iter().map(|candidate| candidate.tokens.len() - 1).sum()
}

fn shared_cells(a: &Prompt, b: &Prompt) -> usize {
    if a.head == b.head { a.cells() - a.tail.len() + a.tail.common_len(&b.tail) } else { 0 }
}

#[cfg(test)]
mod tests {
    use jet_core::prompt::Candidate;

    use super::*;

    /// Each question has a state's number, and a question of its own of `own` tokens.
    fn part_lengths(states: &[i32], state_tokens: usize, own: usize) -> Vec<usize> {
        let task = |(question, &state): (i32, &i32)| Task {
            prompt: Prompt {
                tail: [vec![state; state_tokens], vec![question; own]].concat().into(),
                ..Prompt::default()
            },
            candidates: vec![Candidate { text: String::new(), tokens: vec![1] }],
            ..Task::default()
        };
        let tasks: Vec<Task> = (100..).zip(states).map(task).collect();
        let parts = parts(&tasks.iter().collect::<Vec<_>>(), 0, 0);
        let parts: Vec<_> = parts.into_iter().map(|part| part.questions).collect();
        let mut all = parts.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..states.len()));
        parts.iter().map(Vec::len).collect()
    }

    #[test]
    fn a_part_is_a_batch_or_several_times_what_a_cut_would_have_read_again() {
        assert_eq!(part_lengths(&[0; 50], 0, 100), [20, 20, 10]);
        assert_eq!(part_lengths(&[0; 50], 1000, 100), [30, 20]);
        // A template may put some of the questions before the state.
        assert_eq!(part_lengths(&[0, 0, 1, 0, 0, 1], 2100, 10), [4, 2]);
    }
}
