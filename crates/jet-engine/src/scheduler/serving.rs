//! Runs the queue's turns through the model, and lets small requests preempt a large one.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jet_core::judge::ShouldStop;
use jet_core::{Error, failure};

use super::queue::{ChannelId, Turn};
use super::shared::{Shared, State};
use super::work::Work;
use crate::pipeline::Pipeline;
use crate::respond::Output;
use crate::scorer::Scorer;

pub(super) struct Serving {
    pub shared: Arc<Shared>,
    pub pipeline: Arc<Pipeline>,
}

impl Serving {
    /// Returns when the engine is shut down.
    pub fn run(&self, mut scorer: Scorer) {
        let preemption =
            Preemption { scorer: None, cooldown_end: Instant::now(), cooldown_room: 0 };
        let preemption = RefCell::new(preemption);
        let next = |state: &mut State| match state.is_shut_down {
            true => Some(None),
            false => state.queue.next_turn().map(Some),
        };
        while let Some(turn) = self.shared.wait_for(next) {
            let room = turn.room_to_preempt();
            let between_steps = || preemption.borrow_mut().serve(self, room);
            self.serve(turn, &mut scorer, &between_steps, advance_or_fail);
            if self.shared.lock().queue.waiting() == 0 {
                preemption.borrow_mut().scorer = None;
            }
        }
    }

    /// Has `advance` score the turn, and delivers what that finishes. `between_steps` says for how
    /// long it used the model.
    fn serve(
        &self,
        Turn(mut batches): Turn<Work>,
        scorer: &mut Scorer,
        between_steps: &dyn Fn() -> Duration,
        advance: impl FnOnce(&mut [&mut Work], &mut Scorer, ShouldStop),
    ) {
        self.shared.lock().totals.stats.batches += 1;
        let (started, paused) = (Instant::now(), Cell::new(Duration::ZERO));
        let ids: Vec<ChannelId> = batches.iter().map(|(id, _)| *id).collect();
        let stop = || {
            paused.update(|time| time + between_steps());
            let state = self.shared.lock();
            !ids.iter().any(|&id| state.queue.is_open(id))
        };
        let all = batches.iter_mut().flat_map(|(_, batch)| batch);
        advance(&mut all.filter(|work| !work.is_finished()).collect::<Vec<_>>(), scorer, &stop);
        let time = started.elapsed().saturating_sub(paused.get());
        let mut state = self.shared.lock();
        state.totals.stats.scoring_seconds += time.as_secs_f64();
        scorer.judges().for_each(|judge| state.totals.add_work(judge));
        drop(state);
        batches.into_iter().for_each(|(id, batch)| self.deliver(id, batch));
    }

    fn deliver(&self, id: ChannelId, mut batch: Vec<Work>) {
        let count = |outcomes: &[_]| self.shared.lock().totals.add_thoughts(outcomes);
        let mut bytes_read = 0;
        for work in &mut batch {
            match contained(|| work.conclude(&self.pipeline, count)) {
                Ok(bytes) => bytes_read += bytes as u64,
                Err(error) => work.fail(error),
            }
        }
        let unfinished = batch.split_off(batch.iter().take_while(|it| it.is_finished()).count());
        let responses: Vec<_> = batch.into_iter().filter_map(Work::into_output).collect();
        self.shared.change(id, |state| {
            for Output { response, .. } in responses.iter().flatten() {
                state.totals.stats.decisions += response.answers.len() as u64;
            }
            // After a cancellation these may hold errors that only it caused.
            if let Some(outbox) = state.outboxes.get_mut(&id).filter(|_| state.queue.is_open(id)) {
                outbox.responses.extend(responses);
                outbox.bytes_read_in_windows += bytes_read;
            }
            state.queue.finish(id, unfinished);
        });
    }
}

/// If the requests fail together each is tried alone, so that one's fault is not its neighbours'. The
/// judge has emptied its cache by then.
fn advance_or_fail(all: &mut [&mut Work], scorer: &mut Scorer, stop: ShouldStop) {
    match contained(|| Work::advance(all, scorer, stop)) {
        Ok(()) => {}
        Err(error) if all.len() == 1 || stop() => {
            all.iter_mut().for_each(|it| it.fail(error.clone()))
        }
        Err(_) => all.chunks_mut(1).for_each(|one| advance_or_fail(one, scorer, stop)),
    }
}

/// A panic fails its request and leaves the thread running, or every caller would wait for ever.
/// A judge that was interrupted starts again from an empty cache.
fn contained<T>(call: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| {
        Err(failure!(InferenceFailed, "the request was lost to a fault in Jet"))
    })
}

/// Answers small requests between the steps of a large one. They get a small cache of their own, so
/// the large one loses no work and its answer does not change.
struct Preemption {
    /// Made when it is first needed, and dropped when the queue is empty. After a failure, such as
    /// for lack of memory, requests wait for their ordinary turn until then.
    scorer: Option<Result<Scorer, Error>>,
    /// Each preemption adds its own duration to this, which gives the large request equal time.
    cooldown_end: Instant,
    /// The room until then. It halves with each turn, so the large request is never starved.
    cooldown_room: usize,
}

impl Preemption {
    /// Runs one turn of at most `room` tokens, if one is waiting, and says how long that took.
    fn serve(&mut self, serving: &Serving, room: usize) -> Duration {
        let started = Instant::now();
        let cooldown = self.cooldown_end.saturating_duration_since(started);
        let room = if cooldown.is_zero() { room } else { room.min(self.cooldown_room) };
        if room == 0 || matches!(self.scorer, Some(Err(_))) {
            return Duration::ZERO;
        }
        let Some(turn) = serving.shared.lock().queue.preempting_turn(room) else {
            return Duration::ZERO;
        };
        self.cooldown_room = turn.longest() / 2;
        let mut failure = None;
        let new_scorer = || contained(|| Scorer::new(serving.pipeline.clone()));
        match self.scorer.get_or_insert_with(new_scorer) {
            Ok(scorer) => serving.serve(turn, scorer, &Duration::default, |all, scorer, stop| {
                failure = contained(|| Work::advance(all, scorer, stop)).err().filter(|_| !stop());
            }),
            Err(error) => {
                failure = Some(error.clone());
                turn.0.into_iter().for_each(|(id, batch)| serving.deliver(id, batch));
            }
        }
        if let Some(error) = failure {
            tracing::debug!("small requests now wait for their turn: {error}");
            self.scorer = Some(Err(error));
        }
        self.cooldown_end = Instant::now() + cooldown + started.elapsed();
        started.elapsed()
    }
}
