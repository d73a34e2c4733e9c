//! Runs the queue's turns through the model, and lets small requests overtake a large one.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use jet_core::judge::{Outcome, ShouldStop};
use jet_core::{Error, failure};

use super::queue::{ChannelId, Turn};
use super::shared::Shared;
use super::work::Work;
use crate::prepare::Prepared;
use crate::respond::Responder;
use crate::scorer::{Scorer, Spare};

/// Returns when the engine is shut down.
pub(super) fn run(shared: &Shared, mut scorer: Scorer, responder: &Responder) {
    let serving = Serving { shared, responder };
    let overtaking = RefCell::new(Overtaking::new(scorer.spare()));
    loop {
        let next = shared.wait_for(|state| match state.is_shut_down {
            true => Some(None),
            false => state.queue.next_turn().map(Some),
        });
        let Some(turn) = next else { return };
        let room = turn.room_to_overtake();
        let between_steps = || overtaking.borrow_mut().serve(&serving, room);
        serving.serve(turn, &mut scorer, &between_steps, advance_or_fail);
        if shared.lock().queue.waiting() == 0 {
            overtaking.borrow_mut().scorer = None;
        }
    }
}

struct Serving<'a> {
    shared: &'a Shared,
    responder: &'a Responder,
}

impl Serving<'_> {
    /// Has `advance` score the turn, and delivers what that finishes. `between_steps` says for how
    /// long it used the model.
    fn serve(
        &self,
        Turn(mut batches): Turn<Work>,
        scorer: &mut Scorer,
        between_steps: &dyn Fn() -> Duration,
        advance: impl FnOnce(&mut [&mut Work], &mut Scorer, ShouldStop),
    ) {
        self.shared.lock().totals.count_batch();
        let (started, lent) = (Instant::now(), RefCell::new(Duration::ZERO));
        let ids: Vec<ChannelId> = batches.iter().map(|(id, _)| *id).collect();
        let stop = || {
            *lent.borrow_mut() += between_steps();
            let state = self.shared.lock();
            !ids.iter().any(|&id| state.queue.is_open(id))
        };
        let all = batches.iter_mut().flat_map(|(_, batch)| batch);
        advance(&mut all.filter(|work| !work.is_finished()).collect::<Vec<_>>(), scorer, &stop);
        let time = started.elapsed().saturating_sub(lent.into_inner());
        self.shared.lock().totals.add_effort(scorer.take_effort(), time);
        batches.into_iter().for_each(|(id, batch)| self.deliver(id, batch));
    }

    fn deliver(&self, id: ChannelId, mut batch: Vec<Work>) {
        let respond = |prepared: &Prepared, outcomes: Vec<Outcome>| {
            self.shared.lock().totals.add_thoughts(&outcomes);
            self.responder.respond(prepared, outcomes)
        };
        let mut bytes_read = 0;
        for work in &mut batch {
            match contained(|| work.conclude(respond)) {
                Ok(bytes) => bytes_read += bytes as u64,
                Err(error) => work.fail(error),
            }
        }
        let unfinished = batch.split_off(batch.iter().take_while(|it| it.is_finished()).count());
        let responses: Vec<_> = batch.into_iter().filter_map(Work::into_output).collect();
        self.shared.change(id, |state| {
            responses.iter().flatten().for_each(|output| state.totals.add_output(output));
            // After a cancellation these may hold errors that only it caused.
            if let Some(outbox) = state.outboxes.get_mut(&id).filter(|_| state.queue.is_open(id)) {
                outbox.responses.extend(responses);
                outbox.bytes_read_in_windows += bytes_read;
            }
            state.queue.finish(id, unfinished);
        });
    }
}

/// If the requests fail together each is tried alone, so that one's fault is not its neighbours'.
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
struct Overtaking {
    spare: Spare,
    /// Made when it is first needed, and dropped when the queue is empty. After a failure, such as
    /// for lack of memory, requests wait for their ordinary turn until then.
    scorer: Option<Result<Scorer, Error>>,
    /// The large request is owed as much time as was taken from it, and has had that by then.
    repaid_at: Instant,
    /// The room until then. It halves with each turn, so the large request is never starved.
    room_in_debt: usize,
}

impl Overtaking {
    fn new(spare: Spare) -> Self {
        Self { spare, scorer: None, repaid_at: Instant::now(), room_in_debt: 0 }
    }

    /// Runs one turn of at most `room` tokens, if one is waiting, and says how long that took.
    fn serve(&mut self, serving: &Serving, room: usize) -> Duration {
        let started = Instant::now();
        let debt = self.repaid_at.saturating_duration_since(started);
        let room = if debt.is_zero() { room } else { room.min(self.room_in_debt) };
        if room == 0 || matches!(self.scorer, Some(Err(_))) {
            return Duration::ZERO;
        }
        let Some(turn) = serving.shared.lock().queue.overtaking_turn(room) else {
            return Duration::ZERO;
        };
        self.room_in_debt = turn.longest() / 2;
        let mut failure = None;
        match self.scorer.get_or_insert_with(|| contained(|| self.spare.scorer())) {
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
        self.repaid_at = Instant::now() + debt + started.elapsed();
        started.elapsed()
    }
}
