//! Channels, on tiny models. The large requests here take hundreds of times as long as what the
//! tests do meanwhile.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::Duration;

use jet_engine::{
    Batching, Engine, EngineConfig, Error, ErrorCode, Question, Request, Response, Responses,
};
use jet_testkit::{Tiny, tiny_model};

fn engine(kind: Tiny) -> Engine {
    let config = EngineConfig::cpu().model_path(tiny_model(kind)).threads(1).context_size(200_000);
    Engine::load(config).unwrap()
}

fn small(id: usize) -> Request {
    Request::new(format!("Parcel {id}")).request_id(id).question("q", Question::noul("Late?"))
}

fn long_state(words: usize) -> Request {
    Request::new("why ".repeat(words)).question("q", Question::noul("Late?"))
}

fn many_questions(state: &str, count: usize, words: usize) -> Request {
    let question = |n| Question::noul(format!("{n} {}", "why ".repeat(words)));
    (0..count).fold(Request::new(state), |request, n| request.question(n.to_string(), question(n)))
}

fn submit(engine: &Engine, request: &Request) -> Responses {
    let (mut submitter, responses) = engine.channel(Batching::eager());
    submitter.submit(request);
    responses
}

/// Submits the request, and waits until the model has begun on it.
fn start(engine: &Engine, request: &Request) -> Responses {
    let batches = engine.stats().batches;
    let responses = submit(engine, request);
    while engine.stats().batches == batches {
        thread::sleep(Duration::from_millis(1));
    }
    responses
}

fn answer(mut responses: Responses) -> Response {
    responses.next().unwrap().unwrap()
}

#[track_caller]
fn assert_close(left: &Response, right: &Response, id: &str) {
    let [a, b] = [left, right].map(|response| response.answers[id].weights()[0]);
    assert!((a - b).abs() < 0.005, "{a} is not {b}");
}

#[test]
fn each_thread_gets_its_own_responses_in_order_with_errors_in_their_places() {
    let mut engine = engine(Tiny::Llama);
    let expected: Vec<_> = (0..90).map(|id| engine.decide(&small(id)).unwrap()).collect();
    let kinds = [Batching::eager(), Batching::full(), Batching::eager().prepare_ahead(false)];
    thread::scope(|scope| {
        for batching in kinds {
            let (mut submitter, responses) = engine.channel(batching.max_requests(7));
            scope.spawn(move || {
                for id in 0..90 {
                    assert!(submitter.wait_for_room());
                    match id % 10 {
                        3 => submitter.submit(&Request::new("no questions")),
                        4 => submitter.submit_error(Error::new(ErrorCode::InvalidJson, "mine")),
                        _ => submitter.submit(&small(id)),
                    }
                }
            });
            let expected = &expected;
            scope.spawn(move || {
                let results: Vec<_> = responses.collect();
                assert_eq!(results.len(), 90);
                for (id, result) in results.into_iter().enumerate() {
                    match id % 10 {
                        3 => assert_eq!(result.unwrap_err().code(), ErrorCode::InvalidRequest),
                        4 => assert_eq!(result.unwrap_err().message(), "mine"),
                        _ => {
                            assert_eq!(result.as_ref().unwrap().request_id, Some(id.into()));
                            assert_close(&result.unwrap(), &expected[id], "q");
                        }
                    }
                }
            });
        }
    });
}

#[test]
fn a_small_request_preempts_a_large_one_and_costs_it_nothing() {
    for kind in [Tiny::Llama, Tiny::Qwen35] {
        let large = long_state(4000);
        let mut alone = engine(kind);
        let expected = [large.clone(), small(1)].map(|request| alone.decide(&request).unwrap());

        let engine = engine(kind);
        let running = start(&engine, &large);
        assert_close(&answer(submit(&engine, &small(1))), &expected[1], "q");
        assert_eq!(engine.stats().decisions, 1);
        assert_eq!(answer(running), expected[0]);
        let both: u64 = expected.iter().map(|response| response.usage.input_tokens).sum();
        assert!(engine.stats().tokens_evaluated <= both + 10);
    }
}

#[test]
fn a_request_that_takes_several_turns_is_answered_as_its_questions_are_alone() {
    let request = many_questions(&"The parcel left. ".repeat(20), 120, 20);
    let mut engine = engine(Tiny::Llama);
    let response = engine.decide(&request).unwrap();
    assert!(engine.stats().batches > 2);
    assert!(response.answers.keys().eq(request.questions.keys()));
    // The state is evaluated once, not once a turn.
    assert!(engine.stats().tokens_evaluated * 3 < response.usage.input_tokens);
    for (id, question) in &request.questions {
        let one = Request::new(request.state.clone()).question(id, question.clone());
        assert_close(&engine.decide(&one).unwrap(), &response, id);
    }
}

#[test]
fn cancelling_or_dropping_stops_a_large_request() {
    for request in [long_state(40_000), many_questions("", 1000, 200)] {
        let mut engine = engine(Tiny::Llama);
        let mut responses = start(&engine, &request);
        let canceller = responses.canceller();
        thread::spawn(move || canceller.cancel());
        assert_eq!(responses.next(), None);
        drop(start(&engine, &request));

        // Too large to preempt, so its answer shows that the model is free.
        engine.decide(&long_state(1000)).unwrap();
        let stats = engine.stats();
        assert!(stats.decisions == 1 && stats.tokens_evaluated < 50_000, "{stats:?}");
    }
}

#[test]
fn a_cancelled_channel_prepares_nothing_and_has_no_room() {
    let engine = engine(Tiny::Llama);
    let (mut submitter, responses) = engine.channel(Batching::eager());
    drop(responses);
    submitter.submit(&small(1));
    assert!(!submitter.wait_for_room());
    assert_eq!((engine.stats().requests_waiting, engine.stats().batches), (0, 0));
}

#[test]
fn a_full_batch_waits_for_its_flush() {
    let engine = engine(Tiny::Llama);
    let (mut submitter, responses) = engine.channel(Batching::full());
    submitter.submit(&small(1));
    answer(submit(&engine, &small(2)));
    assert_eq!(engine.stats().requests_waiting, 1);
    submitter.flush();
    assert_eq!(answer(responses).request_id, Some(1.into()));
}

#[test]
fn responses_can_be_awaited_and_outlive_their_engine() {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let mut responses = submit(&engine(Tiny::Llama), &long_state(500));
    let mut both = pin!(async { [responses.next_async().await, responses.next_async().await] });
    let waker = Arc::new(Unpark(thread::current())).into();
    let [first, second] = loop {
        match both.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(both) => break both,
            Poll::Pending => thread::park(),
        }
    };
    assert!(first.unwrap().is_ok() && second.is_none());
}

#[cfg(target_os = "linux")]
#[test]
fn a_submitter_and_a_canceller_do_not_keep_the_model_loaded() {
    // A file that no other test maps.
    let model = jet_testkit::TinyModel::new(Tiny::Llama).metadata("general.name", "freed").build();
    let is_loaded = || {
        let folder = model.parent().unwrap().file_name().unwrap().to_str().unwrap();
        std::fs::read_to_string("/proc/self/maps").unwrap().contains(folder)
    };
    let engine = Engine::load(EngineConfig::cpu().model_path(&model).threads(1)).unwrap();
    let (mut submitter, mut responses) = engine.channel(Batching::eager());
    let _canceller = responses.canceller();
    drop(engine);
    submitter.submit(&small(0));
    assert!(responses.next().unwrap().is_ok() && is_loaded());
    submitter.submit(&long_state(1000));
    drop(responses);
    assert!(!is_loaded());
    submitter.submit(&small(1));
    assert!(!submitter.wait_for_room());
}
