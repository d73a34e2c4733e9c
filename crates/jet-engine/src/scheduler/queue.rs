//! Decides what the model runs next.
//!
//! Channels are served in rotation, and others' batches join a turn if they fit, smallest first. A
//! batch may preempt a turn of at least 500 tokens if it is no more than half that size and no more
//! than a full batch, thinking budgets included.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use indexmap::IndexMap;

use super::Batching;
use crate::size::{BATCH_TOKENS, Size};

/// Shorter work is over within about one pass, so preempting it would gain nothing.
const SHORTEST_PREEMPTED: usize = BATCH_TOKENS / 4;

pub(super) type ChannelId = u64;

/// A request in the queue.
pub(super) trait Item {
    /// Of its next turn.
    fn size(&self) -> Size;
}

/// Every open channel's waiting requests. The channel that was served longest ago comes first.
pub(super) struct Queue<T> {
    channels: IndexMap<ChannelId, Channel<T>>,
    next_id: ChannelId,
}

struct Channel<T> {
    batching: Batching,
    /// Complete batches, oldest first.
    ready: VecDeque<Vec<T>>,
    filling: Vec<T>,
    /// A channel has one batch out at a time, which keeps its responses in order.
    is_running: bool,
    /// How many responses are still to be taken for each batch that is no longer filling.
    untaken: VecDeque<usize>,
}

/// The batches that are scored together as one tree.
pub(super) struct Turn<T>(pub Vec<(ChannelId, Vec<T>)>);

impl<T: Item> Turn<T> {
    /// How long a turn may be that runs between this one's passes.
    pub fn room_to_preempt(&self) -> usize {
        let longest = self.longest();
        if longest < SHORTEST_PREEMPTED { 0 } else { BATCH_TOKENS.min(longest / 2) }
    }

    /// The duration of its longest batch.
    pub fn longest(&self) -> usize {
        self.0.iter().map(|(_, batch)| total(batch).duration()).max().unwrap_or(0)
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { channels: IndexMap::new(), next_id: 0 }
    }
}

impl<T: Item> Queue<T> {
    pub fn open(&mut self, batching: Batching) -> ChannelId {
        let (ready, filling, untaken) = Default::default();
        self.next_id += 1;
        let channel = Channel { batching, ready, filling, is_running: false, untaken };
        self.channels.insert(self.next_id, channel);
        self.next_id
    }

    /// Drops the channel's requests. Whatever is later asked of it is ignored.
    pub fn close(&mut self, id: ChannelId) {
        self.channels.shift_remove(&id);
    }

    pub fn is_open(&self, id: ChannelId) -> bool {
        self.channels.contains_key(&id)
    }

    pub fn push(&mut self, id: ChannelId, item: T) {
        let Some(channel) = self.channels.get_mut(&id) else { return };
        channel.filling.push(item);
        let Batching { waits_until_full, max_requests, prepares_ahead } = channel.batching;
        // With nothing prepared ahead, no request can be waiting when the model becomes free.
        let stays_alone = !waits_until_full && !prepares_ahead;
        let is_full =
            channel.filling.len() >= max_requests || total(&channel.filling).tokens >= BATCH_TOKENS;
        if is_full || stays_alone {
            channel.flush();
        }
    }

    /// Lets a response be given with no turn, if that changes neither the order nor any batch.
    pub fn bypass(&mut self, id: ChannelId) -> bool {
        let is_idle = !self.has_work(id);
        let channel =
            self.channels.get_mut(&id).filter(|it| is_idle && !it.batching.waits_until_full);
        channel.map(|channel| channel.untaken.push_back(1)).is_some()
    }

    pub fn flush(&mut self, id: ChannelId) {
        self.channels.get_mut(&id).map(Channel::flush);
    }

    /// Notes that the channel's owner has taken one response.
    pub fn count_taken(&mut self, id: ChannelId) {
        let Some(Channel { untaken, .. }) = self.channels.get_mut(&id) else { return };
        untaken.front_mut().into_iter().for_each(|responses| *responses -= 1);
        untaken.pop_front_if(|responses| *responses == 0);
    }

    /// Whether the channel has so much in hand that another request would only take memory.
    pub fn is_full(&self, id: ChannelId) -> bool {
        let is_full = |it: &Channel<T>| it.untaken.len() > usize::from(it.batching.prepares_ahead);
        self.channels.get(&id).is_some_and(is_full)
    }

    /// Whether any of the channel's requests is waiting or running.
    pub fn has_work(&self, id: ChannelId) -> bool {
        self.channels.get(&id).is_some_and(|it| it.is_running || it.waiting() > 0)
    }

    pub fn waiting(&self) -> usize {
        self.channels.values().map(Channel::waiting).sum()
    }

    /// The first channel's next batch, and the smallest of the others that fit beside it.
    pub fn next_turn(&mut self) -> Option<Turn<T>> {
        let mut offers = self.offers();
        let &(_, first) = offers.first()?;
        // Few tokens may think for long, and a short batch must not be tied to those.
        let is_long = |size: Size| size.duration() > BATCH_TOKENS;
        offers.retain(|&(_, size)| is_long(size) == is_long(first));
        offers[1..].sort_by_key(|(_, size)| size.duration());
        self.take(offers, BATCH_TOKENS.max(first.tokens), |size| size.tokens)
    }

    /// The smallest waiting batches that are together no longer than `room`.
    pub fn preempting_turn(&mut self, room: usize) -> Option<Turn<T>> {
        let mut offers = self.offers();
        offers.sort_by_key(|(_, size)| size.duration());
        self.take(offers, room, Size::duration)
    }

    /// Ends a channel's share of a turn. `unfinished` will be its next batch.
    pub fn finish(&mut self, id: ChannelId, unfinished: Vec<T>) {
        let Some(mut channel) = self.channels.shift_remove(&id) else { return };
        if !unfinished.is_empty() {
            channel.ready.push_front(unfinished);
        }
        channel.is_running = false;
        self.channels.insert(id, channel);
    }

    /// The size of each channel's next batch.
    fn offers(&self) -> Vec<(ChannelId, Size)> {
        self.channels.iter().filter_map(|(&id, it)| Some((id, total(it.next_batch()?)))).collect()
    }

    /// Takes each offer in turn that still fits.
    fn take(
        &mut self,
        offers: Vec<(ChannelId, Size)>,
        mut room: usize,
        measure: fn(Size) -> usize,
    ) -> Option<Turn<T>> {
        let mut batches = Vec::new();
        for (id, size) in offers {
            let Some(left) = room.checked_sub(measure(size)) else { continue };
            let channel = &mut self.channels[&id];
            if channel.ready.is_empty() {
                channel.flush();
            }
            batches.extend(channel.ready.pop_front().map(|batch| (id, batch)));
            channel.is_running = true;
            room = left;
        }
        (!batches.is_empty()).then_some(Turn(batches))
    }
}

impl<T> Channel<T> {
    fn flush(&mut self) {
        if !self.filling.is_empty() {
            self.untaken.push_back(self.filling.len());
            self.ready.push_back(std::mem::take(&mut self.filling));
        }
    }

    fn next_batch(&self) -> Option<&[T]> {
        let unfilled = Some(&self.filling).filter(|_| !self.batching.waits_until_full);
        let batch = self.ready.front().or(unfilled)?;
        (!self.is_running && !batch.is_empty()).then_some(batch)
    }

    fn waiting(&self) -> usize {
        self.ready.iter().map(Vec::len).sum::<usize>() + self.filling.len()
    }
}

fn total<T: Item>(batch: &[T]) -> Size {
    let add =
        |a: Size, b: Size| Size { tokens: a.tokens + b.tokens, thinking: a.thinking + b.thinking };
    batch.iter().map(Item::size).fold(Size::default(), add)
}
