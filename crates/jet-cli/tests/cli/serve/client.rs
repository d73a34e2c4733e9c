//! A running server, and plain HTTP over a socket, so that tests can stop or leave halfway.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use jet_testkit::{Tiny, tiny_model};
use serde_json::Value;

use crate::support::{JET, PATIENCE};

pub type Headers<'a> = &'a [(&'a str, &'a str)];

pub struct Server {
    pub process: Child,
    pub address: String,
    log: BufReader<ChildStderr>,
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        Self::spawn(Self::command(&tiny_model(Tiny::Llama)).args(flags))
    }

    pub fn command(model: &Path) -> Command {
        Self::on_port("0", model)
    }

    pub fn on_port(port: &str, model: &Path) -> Command {
        let mut command = Command::new(JET);
        command.args(["serve", "--port", port, "--threads", "1", "--model-path"]).arg(model);
        command.env_remove("JET_API_KEY").stderr(Stdio::piped());
        command
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.spawn().unwrap();
        let log = BufReader::new(process.stderr.take().unwrap());
        let mut server = Self { process, log, address: String::new() };
        server.address = server.await_log("listening on http://");
        assert!(server.address.starts_with("127.0.0.1:"), "{}", server.address);
        server
    }

    /// The rest of the next log line that starts so.
    pub fn await_log(&mut self, start: &str) -> String {
        let mut seen = Vec::new();
        for line in (&mut self.log).lines().map(Result::unwrap) {
            match line.strip_prefix(start) {
                Some(rest) => return rest.into(),
                None => seen.push(line),
            }
        }
        panic!("the server ended without logging {start:?}: {seen:#?}")
    }

    /// Sends the head of a request, and leaves its body to the caller.
    pub fn begin(&self, route: &str, headers: Headers, length: usize) -> TcpStream {
        let mut head = format!("{route} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}");
        if !headers.iter().any(|(name, _)| *name == "host") {
            head += &format!("\r\nhost: {}", self.address);
        }
        for (name, value) in headers {
            head += &format!("\r\n{name}: {value}");
        }
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("{head}\r\n\r\n").as_bytes()).unwrap();
        stream
    }

    pub fn send(&self, headers: Headers, body: &[u8]) -> TcpStream {
        let mut stream = self.begin("POST /v1/systemone", headers, body.len());
        stream.write_all(body).unwrap();
        stream
    }

    pub fn post_bytes(&self, headers: Headers, body: impl AsRef<[u8]>) -> Reply {
        Reply::read(self.send(headers, body.as_ref()))
    }

    pub fn post(&self, request: &Value) -> Reply {
        self.post_bytes(&[("content-type", "application/json")], request.to_string())
    }

    pub fn get(&self, path: &str, headers: Headers) -> Reply {
        Reply::read(self.begin(&format!("GET {path}"), headers, 0))
    }

    pub fn count(&self, name: &str) -> u64 {
        self.get("/health", &[]).ok()["requests"][name].as_u64().unwrap()
    }

    #[track_caller]
    pub fn await_count(&self, name: &str, wanted: u64) {
        self.await_health(|counts| counts[name] == wanted);
    }

    #[track_caller]
    pub fn await_health(&self, is_wanted: impl Fn(&Value) -> bool) {
        let start = Instant::now();
        loop {
            let counts = self.get("/health", &[]).ok()["requests"].clone();
            if is_wanted(&counts) {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "the counts stay at {counts}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Debug)]
pub struct Reply {
    status: u16,
    head: String,
    pub json: Value,
}

impl Reply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("a whole response");
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head: head.into(), json: serde_json::from_str(body).unwrap() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn ok(&self) -> &Value {
        assert_eq!(self.status, 200, "{}", self.json);
        &self.json
    }

    /// The message of a refusal, once its status and both of its shapes are checked.
    #[track_caller]
    pub fn refusal(&self, status: u16) -> &str {
        assert_eq!(self.status, status, "{}", self.json);
        assert!(self.header("x-typesafe-request-id").is_some());
        let detail = &self.json["detail"];
        let message = if status == 422 { &detail[0]["msg"] } else { &detail["message"] };
        assert_eq!(*message, self.json["error"]["message"]);
        message.as_str().unwrap()
    }
}
