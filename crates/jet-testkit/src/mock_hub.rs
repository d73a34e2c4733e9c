//! A Hugging Face hub on a loopback port, which can misbehave on request.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use jet_core::hash::sha256_hex;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

/// Small, so that every listing takes several pages.
const FILES_PER_PAGE: usize = 2;

/// How to answer one request for a file.
#[derive(Clone, Debug)]
pub enum Fault {
    Status(u16),
    /// This status, with this as its `RateLimit` header.
    RateLimit(u16, &'static str),
    /// Close the connection after this many bytes of the body.
    CutAfter(usize),
    IgnoreRange,
    FlipLastByte,
    /// Send the client to the same path under this origin; an empty one makes a relative redirect.
    Redirect(String),
}

/// A request that arrived.
#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub range_start: Option<usize>,
    pub range_last: Option<usize>,
    pub authorization: Option<String>,
}

/// Serves the same files for every repository and revision, until it is dropped.
pub struct MockHub {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    server: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    files: Vec<(String, Vec<u8>)>,
    faults: VecDeque<Fault>,
    seen: Vec<Seen>,
    stopped: bool,
}

impl MockHub {
    pub const REVISION: &str = "0123456789abcdef0123456789abcdef01234567";

    pub fn serving<'a>(files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Self {
        let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes)).collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("a bound socket");
        let shared = Arc::clone(&state);
        let server = thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut state = shared.lock().expect("no panic while serving");
                if state.stopped {
                    return;
                }
                // A client that hangs up is its own test's business.
                drop(state.answer(stream, address));
            }
        });
        Self { address, state, server: Some(server) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Spends one fault on each of the next requests for a file.
    pub fn misbehave(&self, faults: impl IntoIterator<Item = Fault>) {
        self.state().faults.extend(faults);
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Seen> {
        std::mem::take(&mut self.state().seen)
    }

    /// As `take_requests`, but only those for files.
    pub fn take_downloads(&self) -> Vec<Seen> {
        self.take_requests().into_iter().filter(|seen| seen.path.contains("/resolve/")).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic while serving")
    }
}

impl Drop for MockHub {
    fn drop(&mut self) {
        self.state().stopped = true;
        if let (Ok(_wake), Some(server)) = (TcpStream::connect(self.address), self.server.take()) {
            drop(server.join());
        }
    }
}

impl State {
    fn answer(&mut self, mut stream: TcpStream, address: SocketAddr) -> io::Result<()> {
        let seen = read_request(&stream)?;
        self.seen.push(seen.clone());
        let is_file = seen.path.contains("/resolve/");
        let fault = if is_file { self.faults.pop_front() } else { None };
        let (status, header, body) = match &fault {
            Some(Fault::Status(status)) => (*status, "Retry-After: 0\r\n".into(), Vec::new()),
            Some(Fault::RateLimit(status, quotas)) => {
                (*status, format!("RateLimit: {quotas}\r\nRetry-After: 0\r\n"), Vec::new())
            }
            Some(Fault::Redirect(to)) => (302, format!("Location: {to}{}\r\n", seen.path), vec![]),
            _ if is_file => self.file(&seen, fault.as_ref()),
            _ => self.listing(&seen.path, address),
        };
        let length = body.len();
        let sent =
            if let Some(Fault::CutAfter(count)) = fault { count.min(length) } else { length };
        let head = format!(
            "HTTP/1.1 {status} Mock\r\n{header}Content-Length: {length}\r\nConnection: close\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat())
    }

    fn file(&self, seen: &Seen, fault: Option<&Fault>) -> (u16, String, Vec<u8>) {
        let name = seen.path.splitn(6, '/').last().unwrap_or_default().replace("%20", " ");
        let Some((_, bytes)) = self.files.iter().find(|(path, _)| *path == name) else {
            return (404, String::new(), Vec::new());
        };
        let mut bytes = bytes.clone();
        let size = bytes.len();
        if let Some(Fault::FlipLastByte) = fault {
            bytes[size - 1] ^= 1;
        }
        match seen.range_start.filter(|_| !matches!(fault, Some(Fault::IgnoreRange))) {
            None => (200, String::new(), bytes),
            Some(start) if start >= size => (416, String::new(), Vec::new()),
            Some(start) => {
                let last = seen.range_last.unwrap_or(size).min(size - 1);
                let header = format!("Content-Range: bytes {start}-{last}/{size}\r\n");
                (206, header, bytes[start..=last].to_vec())
            }
        }
    }

    fn listing(&self, path: &str, address: SocketAddr) -> (u16, String, Vec<u8>) {
        if path.ends_with("/revision/main") {
            return (200, String::new(), json!({"sha": MockHub::REVISION}).to_string().into());
        }
        let (first_page, cursor) = path.split_once("&cursor=").unwrap_or((path, "0"));
        let start = cursor.parse().unwrap_or(0);
        let next = start + FILES_PER_PAGE;
        let link = format!("Link: <http://{address}{first_page}&cursor={next}>; rel=\"next\"\r\n");
        let page: Value = self.files.iter().take(next).skip(start).map(tree_entry).collect();
        (200, if next < self.files.len() { link } else { String::new() }, page.to_string().into())
    }
}

fn tree_entry((path, bytes): &(String, Vec<u8>)) -> Value {
    let oid = git_id(bytes);
    let mut entry = json!({"type": "file", "path": path, "size": bytes.len(), "oid": oid});
    if !is_in_git(path) {
        entry["lfs"] = json!({"oid": sha256_hex(bytes)});
    }
    entry
}

/// As on the real hub, JSON files are in git and have only its hash.
pub(crate) fn is_in_git(path: &str) -> bool {
    path.ends_with(".json")
}

pub(crate) fn git_id(bytes: &[u8]) -> String {
    let prefix = format!("blob {}\0", bytes.len());
    hex::encode(Sha1::new_with_prefix(prefix).chain_update(bytes).finalize())
}

fn read_request(stream: &TcpStream) -> io::Result<Seen> {
    let lines = BufReader::new(stream).lines();
    let head = lines.take_while(|line| !matches!(line.as_deref(), Ok("")));
    let head: Vec<_> = head.collect::<io::Result<_>>()?;
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1)
    };
    let range = header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
    Ok(Seen {
        path: head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().into(),
        range_start: range.and_then(|(start, _)| start.parse().ok()),
        range_last: range.and_then(|(_, last)| last.parse().ok()),
        authorization: header("authorization").map(String::from),
    })
}
