use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Map, Value, json};

use super::client::Reply;
use super::{Server, judged, request};
use crate::fixtures::{assert_close, noul};
use crate::support::assert_contains;

const LONG_CONTEXT: [&str; 2] = ["--context-size", "200000"];

/// Far more work than a test waits for, in one prompt.
fn long_state() -> Value {
    json!({"state": "why ".repeat(40_000), "questions": {"q": noul()}})
}

/// The same, in many.
fn many_questions() -> Value {
    let question =
        |n| json!({"type": "noul", "instructions": format!("{n} {}", "why ".repeat(900))});
    let questions: Map<_, _> = (0..1000).map(|n| (n.to_string(), question(n))).collect();
    json!({"state": "", "questions": questions})
}

/// Keeps the model busy until the connection is dropped.
fn occupy_model(server: &Server, request: &Value) -> TcpStream {
    let batches = server.count("batches");
    let stream = server.send(&[], request.to_string().as_bytes());
    server.await_health(|counts| counts["batches"].as_u64() > Some(batches));
    stream
}

/// A state of more than one batch, which cannot overtake.
fn medium(name: &str) -> String {
    format!("{name}{}", " so".repeat(1000))
}

fn enqueue(server: &Server, state: &str) -> TcpStream {
    server.send(&[], request(state).to_string().as_bytes())
}

#[test]
fn small_requests_are_answered_while_a_large_one_runs() {
    let server = Server::start(&LONG_CONTEXT);
    let expected = judged(&["a", "b"]);
    for (earlier, large) in (0..).zip([long_state(), many_questions()]) {
        let busy = occupy_model(&server, &large);
        let replies = ["a", "b"].map(|state| enqueue(&server, state)).map(Reply::read);
        replies.iter().zip(&expected).for_each(|(reply, it)| assert_close(reply.ok(), it));
        server.post(&request(&"no room ".repeat(30_000))).refusal(413);
        assert_eq!(server.count("in_progress"), 1);
        drop(busy);
        server.await_count("abandoned", earlier + 1);
    }
}

#[test]
fn large_requests_take_turns() {
    let server = Server::start(&[]);
    let _busy = occupy_model(&server, &many_questions());
    let state = medium("a");
    assert_close(server.post(&request(&state)).ok(), &judged(&[&state])[0]);
    assert_eq!(server.count("in_progress"), 1);
}

#[test]
fn requests_wait_in_a_bounded_queue_and_those_of_clients_that_left_are_dropped() {
    let server = Server::start(&[&LONG_CONTEXT[..], &["--max-queue", "5"]].concat());
    let busy = occupy_model(&server, &long_state());
    let states = ["a", "b", "c"].map(medium);
    let states = states.each_ref().map(String::as_str);
    let staying = states.map(|state| enqueue(&server, state));
    let leaving = enqueue(&server, &medium("d"));
    server.await_count("waiting", 4);

    // The body is larger than a socket's buffers, so the refusal arrives only if it is read.
    let refused = server.post_bytes(&[], vec![b' '; 16 << 20]);
    assert_contains(refused.refusal(429), "--max-queue");
    assert_eq!(refused.header("retry-after"), Some("1"));

    drop(leaving);
    server.await_count("in_progress", 4);
    drop(busy);
    for (stream, expected) in staying.into_iter().zip(judged(&states)) {
        assert_close(Reply::read(stream).ok(), &expected);
    }
    let counts =
        json!({"in_progress": 0, "waiting": 0, "batches": 4, "answered": 3, "abandoned": 2});
    assert_eq!(server.get("/health", &[]).ok()["requests"], counts);
}

/// Returns once the server is waiting for the body.
fn begin_upload(server: &Server, length: usize) -> TcpStream {
    let mut stream = server.begin("POST /v1/systemone", &[("expect", "100-continue")], length);
    let mut go_ahead = [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()];
    stream.read_exact(&mut go_ahead).unwrap();
    stream
}

#[test]
fn stalled_uploads_keep_nobody_out_and_time_out() {
    let server = Server::start(&["--max-queue", "1"]);
    // Together they hold all the memory that bodies may take.
    let stalled = [1, 16 << 20, 16 << 20].map(|sent| {
        let mut stream = begin_upload(&server, sent + 1);
        stream.write_all(&vec![b' '; sent]).unwrap();
        stream
    });
    server.post(&request("a")).ok();
    let large = format!("{}{}", request("b"), " ".repeat(24 << 20));
    assert_contains(server.post_bytes(&[], &large).refusal(429), "large bodies");
    assert_eq!(server.count("in_progress"), 0);
    for stream in stalled {
        assert_contains(Reply::read(stream).refusal(408), "the body stopped");
    }
    server.post_bytes(&[], large).ok();
}

#[test]
fn every_ending_frees_its_place() {
    let server = Server::start(&["--max-queue", "1"]);
    for _ in 0..10 {
        server.post(&json!({})).refusal(422);
        server.post(&request("a")).ok();
    }
}

#[cfg(unix)]
mod shutdown {
    use super::*;

    fn signal(server: &Server, name: &str) {
        let kill = format!("kill -s {name} {}", server.process.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[test]
    fn finishes_what_was_accepted() {
        let mut server = Server::start(&LONG_CONTEXT);
        let busy = occupy_model(&server, &long_state());
        let waiting = enqueue(&server, &medium("a"));
        let body = request("b").to_string();
        let mut uploading = begin_upload(&server, body.len());
        let mut stalled = TcpStream::connect(&server.address).unwrap();
        stalled.write_all(b"GET /hea").unwrap();
        server.await_count("in_progress", 2);

        signal(&server, "TERM");
        server.await_log("finishing");
        uploading.write_all(body.as_bytes()).unwrap();
        drop(busy);
        assert_eq!(Reply::read(waiting).ok()["request_id"], medium("a"));
        assert_eq!(Reply::read(uploading).ok()["request_id"], "b");
        assert_eq!(server.process.wait().unwrap().code(), Some(0));
    }

    #[test]
    fn refuses_a_body_that_does_not_come() {
        let mut server = Server::start(&[]);
        let stalled = begin_upload(&server, 100);
        signal(&server, "TERM");
        assert_contains(Reply::read(stalled).refusal(408), "when the server stopped");
        assert_eq!(server.process.wait().unwrap().code(), Some(0));
    }

    #[test]
    fn a_second_signal_does_not_wait() {
        let mut server = Server::start(&LONG_CONTEXT);
        let _busy = occupy_model(&server, &long_state());
        signal(&server, "INT");
        server.await_log("finishing");
        signal(&server, "INT");
        assert_eq!(server.process.wait().unwrap().code(), Some(130));
    }
}
