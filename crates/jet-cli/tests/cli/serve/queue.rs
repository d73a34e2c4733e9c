use std::io::Write;
use std::net::TcpStream;

use serde_json::{Map, json};

use super::client::Reply;
use super::{Server, judged, request};
use crate::fixtures::assert_close;
use crate::support::assert_contains;

/// Keeps the worker busy until the connection is dropped: it is far more work than a test waits for.
fn occupy_worker(server: &Server) -> TcpStream {
    let question =
        |n| json!({"type": "noul", "instructions": format!("{n} {}", "why ".repeat(900))});
    let questions: Map<_, _> = (0..1000).map(|n| (n.to_string(), question(n))).collect();
    let batches = server.count("batches");
    let body = json!({"state": "", "questions": questions}).to_string();
    let stream = server.send(&[], body.as_bytes());
    server.await_count("batches", batches + 1);
    stream
}

fn enqueue(server: &Server, state: &str) -> TcpStream {
    server.send(&[], request(state).to_string().as_bytes())
}

#[test]
fn waiting_requests_share_a_batch_and_those_of_clients_that_left_are_dropped() {
    let server = Server::start(&["--max-queue", "5"]);
    let busy = occupy_worker(&server);
    let states = ["a", "b", "c"];
    let staying = states.map(|state| enqueue(&server, state));
    let leaving = enqueue(&server, "d");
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
        json!({"in_progress": 0, "waiting": 0, "batches": 2, "answered": 3, "abandoned": 2});
    assert_eq!(server.get("/health", &[]).ok()["requests"], counts);
}

#[test]
fn every_ending_frees_its_place() {
    let server = Server::start(&["--max-queue", "1"]);
    let mut half_sent = server.begin("POST /v1/systemone", &[], 100);
    half_sent.write_all(b"{").unwrap();
    server.await_count("in_progress", 1);
    server.post(&request("a")).refusal(429);
    drop(half_sent);
    server.await_count("in_progress", 0);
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
        let mut server = Server::start(&[]);
        let busy = occupy_worker(&server);
        let waiting = enqueue(&server, "a");
        let body = request("b").to_string();
        let mut uploading = server.begin("POST /v1/systemone", &[], body.len());
        let mut stalled = TcpStream::connect(&server.address).unwrap();
        stalled.write_all(b"GET /hea").unwrap();
        server.await_count("in_progress", 3);

        signal(&server, "TERM");
        server.await_log("finishing");
        uploading.write_all(body.as_bytes()).unwrap();
        drop(busy);
        assert_eq!(Reply::read(waiting).ok()["request_id"], "a");
        assert_eq!(Reply::read(uploading).ok()["request_id"], "b");
        assert_eq!(server.process.wait().unwrap().code(), Some(0));
    }

    #[test]
    fn a_second_signal_does_not_wait() {
        let mut server = Server::start(&[]);
        let _busy = occupy_worker(&server);
        signal(&server, "INT");
        server.await_log("finishing");
        signal(&server, "INT");
        assert_eq!(server.process.wait().unwrap().code(), Some(130));
    }
}
