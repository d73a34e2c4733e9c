use jet_testkit::{Tiny, tiny_model};

use super::{Server, request};
use crate::support::{Run, assert_contains, jet_with_model};

#[test]
fn on_loopback_foreign_hosts_and_origins_are_refused() {
    let server = Server::start(&["--allow-host", "jet.example"]);
    for header in [
        ("host", "localhost"),
        ("host", "LOCALHOST:8080"),
        ("host", "[::1]:8080"),
        ("host", "jet.example:443"),
        ("origin", "http://127.0.0.1:3000"),
        ("origin", "https://jet.example"),
    ] {
        server.get("/v1/models", &[header]).ok();
    }
    for header in [
        ("host", "other.example"),
        ("host", "localhost.other.example"),
        ("host", "127.0.0.1.other.example"),
        ("host", "other.example@localhost"),
        ("host", "192.0.2.1"),
        ("origin", "https://other.example"),
        ("origin", "http://localhost@other.example"),
        ("origin", "null"),
    ] {
        assert_contains(server.get("/health", &[header]).refusal(403), header.1);
        server.post_bytes(&[header], request("a").to_string()).refusal(403);
    }
    assert_eq!(server.count("batches"), 0);
}

#[test]
fn a_key_guards_every_route_but_health() {
    let server =
        Server::spawn(Server::command(&tiny_model(Tiny::Llama)).env("JET_API_KEY", "secret\n"));
    let body = request("a").to_string();
    for value in ["", "secret", "Basic secret", "Bearer", "Bearer secre", "Bearer secrets"] {
        let reply = server.post_bytes(&[("authorization", value)], &body);
        assert_contains(reply.refusal(401), "API key");
        assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
    }
    server.get("/v1/models", &[]).refusal(401);
    assert_eq!(server.count("batches"), 0);
    server.post_bytes(&[("authorization", "Bearer secret")], &body).ok();
    server.get("/v1/models", &[("authorization", "bearer secret")]).ok();
}

#[test]
fn an_empty_key_does_not_start_an_open_server() {
    let mut serve = jet_with_model("serve", "no.gguf".as_ref());
    let run = Run::expect(serve.args(["--port", "0"]).env("JET_API_KEY", ""), 2);
    assert_contains(&run.stderr, "JET_API_KEY");
}
