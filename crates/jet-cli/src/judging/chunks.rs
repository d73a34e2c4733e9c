//! Gathering prepared requests into the chunks that the model scores as one tree.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem, panic};

/// Enough to fill the model's batches, and little enough that answers keep coming.
pub const CHUNK_TOKENS: usize = 2000;

/// How often a wait for input looks for a reason to stop.
const POLL: Duration = Duration::from_millis(50);

/// A long prompt is tokenised recursively, so the worker gets what a main thread has.
const WORKER_STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct Policy {
    pub max_items: usize,
    /// A stream's chunk is whatever is waiting. A file's is always full, so that it does not depend
    /// on timing and a rerun gives the same bytes.
    pub is_stream: bool,
    pub in_background: bool,
}

/// Each item comes with its size in tokens.
type Items<T> = Box<dyn Iterator<Item = (T, usize)> + Send>;

pub struct Chunks<T> {
    policy: Policy,
    source: Source<T>,
}

enum Source<T> {
    Inline(Items<T>),
    Worker(Arc<Shared<T>>, Option<JoinHandle<()>>),
}

struct Chunk<T> {
    items: Vec<T>,
    tokens: usize,
}

/// The one chunk that waits for the model, which is what bounds memory.
struct Shared<T> {
    state: Mutex<(Chunk<T>, Ended)>,
    changed: Condvar,
}

type Ended = bool;

impl<T: Send + 'static> Chunks<T> {
    pub fn new(items: Items<T>, policy: Policy) -> io::Result<Self> {
        if !policy.in_background {
            return Ok(Self { policy, source: Source::Inline(items) });
        }
        let shared =
            Arc::new(Shared { state: Mutex::new((Chunk::new(), false)), changed: Condvar::new() });
        let filler = Filler(Arc::clone(&shared));
        let worker = thread::Builder::new().name("prepare".into()).stack_size(WORKER_STACK_BYTES);
        let worker = worker.spawn(move || filler.fill(items, policy))?;
        Ok(Self { policy, source: Source::Worker(shared, Some(worker)) })
    }

    /// `None` after the last item, or once `should_stop` says so.
    pub fn next(&mut self, should_stop: impl Fn() -> bool) -> Option<Vec<T>> {
        let mut chunk = Chunk::new();
        match &mut self.source {
            Source::Inline(items) => {
                while !chunk.is_ready(self.policy) && !should_stop() {
                    let Some(item) = items.next() else { break };
                    chunk.push(item);
                }
            }
            Source::Worker(shared, worker) => {
                let mut state = shared.lock();
                while !state.0.is_ready(self.policy) && !state.1 && !should_stop() {
                    let woken = shared.changed.wait_timeout(state, POLL);
                    state = woken.unwrap_or_else(PoisonError::into_inner).0;
                }
                mem::swap(&mut chunk, &mut state.0);
                shared.changed.notify_all();
                let has_ended = state.1 && chunk.items.is_empty();
                drop(state);
                // A worker that died must not pass for the end of the input.
                if let Some(Err(cause)) = worker.take_if(|_| has_ended).map(JoinHandle::join) {
                    panic::resume_unwind(cause);
                }
            }
        }
        (!chunk.items.is_empty() && !should_stop()).then_some(chunk.items)
    }
}

impl<T> Chunk<T> {
    fn new() -> Self {
        Self { items: Vec::new(), tokens: 0 }
    }

    fn push(&mut self, (item, tokens): (T, usize)) {
        self.items.push(item);
        self.tokens += tokens;
    }

    fn is_full(&self, policy: Policy) -> bool {
        self.items.len() >= policy.max_items || self.tokens >= CHUNK_TOKENS
    }

    fn is_ready(&self, policy: Policy) -> bool {
        self.is_full(policy) || (policy.is_stream && !self.items.is_empty())
    }
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, (Chunk<T>, Ended)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The worker's side. However the worker ends, dropping this tells the model's thread.
struct Filler<T>(Arc<Shared<T>>);

impl<T> Filler<T> {
    fn fill(self, items: Items<T>, policy: Policy) {
        for item in items {
            let with_room =
                self.0.changed.wait_while(self.0.lock(), |state| state.0.is_full(policy));
            with_room.unwrap_or_else(PoisonError::into_inner).0.push(item);
            self.0.changed.notify_all();
        }
    }
}

impl<T> Drop for Filler<T> {
    fn drop(&mut self) {
        self.0.lock().1 = true;
        self.0.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::mpsc;

    use super::*;

    const FILE: Policy = Policy { max_items: 3, is_stream: false, in_background: true };

    fn all(items: Items<usize>, policy: Policy) -> Vec<Vec<usize>> {
        let mut chunks = Chunks::new(items, policy).unwrap();
        std::iter::from_fn(|| chunks.next(|| false)).collect()
    }

    #[test]
    fn a_file_is_cut_by_count_and_tokens_whatever_the_timing() {
        for in_background in [true, false] {
            let sizes = [1, 1, 1, CHUNK_TOKENS - 1, 1, 5 * CHUNK_TOKENS, 1].into_iter().enumerate();
            let slow = sizes.inspect(|_| thread::sleep(Duration::from_millis(2)));
            let chunks = all(Box::new(slow), Policy { in_background, ..FILE });
            assert_eq!(chunks, [vec![0, 1, 2], vec![3, 4], vec![5], vec![6]]);
        }
    }

    #[test]
    fn a_lone_item_on_a_stream_does_not_wait_for_company() {
        for in_background in [true, false] {
            let (sender, receiver) = mpsc::channel();
            let policy = Policy { is_stream: true, in_background, ..FILE };
            let mut chunks = Chunks::new(Box::new(receiver.into_iter()), policy).unwrap();
            sender.send((7, 1)).unwrap();
            assert_eq!(chunks.next(|| false), Some(vec![7]));
            assert_eq!(chunks.next(|| true), None);
        }
    }

    #[test]
    fn the_worker_stays_one_chunk_ahead() {
        static READ: AtomicUsize = AtomicUsize::new(0);
        let endless = std::iter::repeat_with(|| (READ.fetch_add(1, Ordering::SeqCst), 1));
        let mut chunks = Chunks::new(Box::new(endless), FILE).unwrap();
        for taken in 1..20 {
            chunks.next(|| false);
            thread::sleep(Duration::from_millis(1));
            assert!(READ.load(Ordering::SeqCst) <= (taken + 1) * FILE.max_items + 1);
        }
    }

    #[test]
    #[should_panic(expected = "broken worker")]
    fn a_worker_that_dies_is_not_the_end_of_the_input() {
        all(Box::new(std::iter::from_fn(|| panic!("broken worker"))), FILE);
    }
}
