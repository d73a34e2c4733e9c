use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

/// A request's number, and its tokens.
type Numbered = (usize, usize);

impl Item for Numbered {
    fn size(&self) -> Size {
        Size { tokens: self.1, thinking: 0 }
    }
}

impl Item for Size {
    fn size(&self) -> Size {
        *self
    }
}

fn with_channel(queue: &mut Queue<Numbered>, batching: Batching, sizes: &[usize]) -> ChannelId {
    let id = queue.open(batching);
    sizes.iter().copied().enumerate().for_each(|item| queue.push(id, item));
    id
}

/// Runs a turn to its end, and tells which requests it had.
fn run(queue: &mut Queue<Numbered>) -> Option<Vec<(ChannelId, Vec<usize>)>> {
    let Turn(batches) = queue.next_turn()?;
    let finish = |(id, batch): (ChannelId, Vec<Numbered>)| {
        queue.finish(id, Vec::new());
        (id, batch.into_iter().map(|(number, _)| number).collect())
    };
    Some(batches.into_iter().map(finish).collect())
}

#[test]
fn full_batches_are_cut_by_count_and_tokens_whenever_the_model_asks() {
    for is_model_quick in [true, false] {
        let mut queue = Queue::default();
        let id = queue.open(Batching::full().max_requests(3));
        let mut turns = Vec::new();
        for item in [1, 1, 1, BATCH_TOKENS - 1, 1, 5 * BATCH_TOKENS, 1].into_iter().enumerate() {
            queue.push(id, item);
            turns.extend(is_model_quick.then(|| run(&mut queue)).flatten());
        }
        queue.flush(id);
        turns.extend(std::iter::from_fn(|| run(&mut queue)));
        let batches: Vec<_> = turns.into_iter().flatten().map(|(_, batch)| batch).collect();
        assert_eq!(batches, [vec![0, 1, 2], vec![3, 4], vec![5], vec![6]]);
    }
}

#[test]
fn an_eager_channel_does_not_wait_for_company_and_waiting_channels_share_a_turn() {
    let mut queue = Queue::default();
    let ids = [1500, 1500, 400].map(|size| with_channel(&mut queue, Batching::eager(), &[size]));
    assert_eq!(run(&mut queue).unwrap(), [(ids[0], vec![0]), (ids[2], vec![0])]);
    assert_eq!(run(&mut queue).unwrap(), [(ids[1], vec![0])]);
    assert_eq!(run(&mut queue), None);
}

#[test]
fn a_small_request_is_in_the_next_turn_or_preempts_it_whatever_waits_before_it() {
    let one_each = |sizes: &[usize]| sizes.iter().map(|&size| vec![size]).collect();
    for before in [
        one_each(&[490; 21]),
        one_each(&[4200, 1980, 1980, 1980]),
        one_each(&[1980; 5]),
        vec![vec![70; 30]; 5],
    ] {
        let mut queue = Queue::default();
        for sizes in &before {
            with_channel(&mut queue, Batching::eager(), sizes);
        }
        let small = with_channel(&mut queue, Batching::eager(), &[74]);
        let turn = queue.next_turn().unwrap();
        let preempting = queue.preempting_turn(turn.room_to_preempt());
        let mut served = [turn].into_iter().chain(preempting).flat_map(|turn| turn.0);
        assert!(served.any(|(id, _)| id == small), "{before:?}");
    }
}

#[test]
fn long_thinkers_share_a_turn_with_each_other_but_not_with_a_short_request() {
    let mut queue = Queue::default();
    let ids = [15_000, 256, 15_000, 256].map(|thinking| {
        let id = queue.open(Batching::eager());
        queue.push(id, Size { tokens: 100, thinking });
        id
    });
    for expected in [[ids[0], ids[2]], [ids[1], ids[3]]] {
        assert!(queue.next_turn().unwrap().0.iter().map(|(id, _)| *id).eq(expected));
    }
}

#[test]
fn an_unfinished_request_lets_the_other_channels_go_first() {
    let mut queue = Queue::default();
    let ids = [0; 2].map(|_| with_channel(&mut queue, Batching::eager(), &[BATCH_TOKENS]));
    for id in ids.repeat(3) {
        let (served, batch) = queue.next_turn().unwrap().0.remove(0);
        assert_eq!(served, id);
        queue.finish(id, batch);
    }
}

#[test]
fn only_a_much_smaller_request_of_another_channel_preempts() {
    for (running, waiting, preempts) in [
        (9000, BATCH_TOKENS, true),
        (9000, BATCH_TOKENS + 1, false),
        (1000, 500, true),
        (1000, 501, false),
        (SHORTEST_PREEMPTED - 1, 1, false),
    ] {
        let mut queue = Queue::default();
        let first = with_channel(&mut queue, Batching::eager(), &[running]);
        let room = queue.next_turn().unwrap().room_to_preempt();
        queue.push(first, (1, 1));
        let second = with_channel(&mut queue, Batching::eager(), &[waiting]);
        let expected = preempts.then(|| vec![(second, vec![(0, waiting)])]);
        assert_eq!(queue.preempting_turn(room).map(|turn| turn.0), expected, "{running} {waiting}");
    }
}

#[test]
fn a_channel_is_full_until_its_responses_are_taken() {
    for (prepares_ahead, requests) in [(true, 4), (false, 2)] {
        let mut queue = Queue::default();
        let id = queue.open(Batching::full().max_requests(2).prepare_ahead(prepares_ahead));
        for number in 0..requests {
            assert!(!queue.is_full(id));
            queue.push(id, (number, 1));
        }
        run(&mut queue);
        for _ in 0..2 {
            assert!(queue.is_full(id));
            queue.count_taken(id);
        }
        assert!(!queue.is_full(id));
    }
}

proptest! {
    #![proptest_config(jet_testkit::seeded())]

    #[test]
    fn every_open_channel_is_served_in_order_and_none_twice_before_another_once(
        channels in vec((vec(1..1500usize, 1..12), any::<bool>(), 1..6usize), 1..6),
    ) {
        let mut queue = Queue::default();
        let mut left = IndexMap::new();
        for (sizes, is_closed, max_requests) in channels {
            let id = with_channel(&mut queue, Batching::eager().max_requests(max_requests), &sizes);
            if is_closed {
                queue.close(id);
            } else {
                left.insert(id, (0..sizes.len(), 0));
            }
        }
        let patience = left.len();
        while let Some(turn) = run(&mut queue) {
            left.values_mut().for_each(|(_, turns_waited)| *turns_waited += 1);
            for (id, batch) in turn {
                let (numbers, turns_waited) = &mut left[&id];
                prop_assert!(std::mem::take(turns_waited) <= patience);
                prop_assert_eq!(&batch, &numbers.take(batch.len()).collect::<Vec<_>>());
            }
        }
        prop_assert!(left.values().all(|(numbers, _)| numbers.is_empty()));
    }
}
