//! A client of `jet serve`.
//!
//! A fault of one request is that row's error, as an engine's would be. Any other failure is
//! `ModelUnavailable`, which ends the run: a row that the server never judged must not be written off.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;
use std::{iter, thread};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jet_core::{Error, Fingerprint, Image, Request, Response, failure, wire};
use jet_engine::{Batching, Settings};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use ureq::http::{self, StatusCode, Uri};
use ureq::{Agent, Body, RequestBuilder};

use crate::channel::{Channel, Submit};
use crate::error::{Result, ensure};
use crate::monitor::Monitor;

/// Enough to fill the server's batches, and half of its usual queue.
const IN_FLIGHT: usize = Batching::MAX_REQUESTS;
/// For a request that takes no work.
const PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub settings: Arc<Settings>,
    /// Whether an engine of the job's own would take images, and so count their tokens apart.
    pub counts_images: bool,
    endpoint: Endpoint,
}

#[derive(Clone, derive_more::Debug)]
#[debug("{url}")]
struct Endpoint {
    url: String,
    key: Option<String>,
    agent: Agent,
}

type Pending = Receiver<Result<Response>>;
type Sent = std::result::Result<http::Response<Body>, ureq::Error>;

impl Server {
    pub fn connect(url: &str, key: Option<&str>) -> Result<Self> {
        let endpoint = Endpoint::new(url, key)?;
        let settings = Arc::new(endpoint.get("settings", Some(PATIENCE))?);
        Ok(Self { settings, counts_images: false, endpoint })
    }

    /// The server may have to hash its model first.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        self.endpoint.get("fingerprint", None)
    }

    /// With `has_heads`, those of the server's profile answer first.
    pub fn channel(&self, has_heads: bool, monitor: &Monitor) -> Channel<Response> {
        let (sender, pending) = mpsc::sync_channel(IN_FLIGHT);
        let (server, monitor) = (self.clone(), monitor.clone());
        let submitter = Requests {
            server: server.clone(),
            monitor: monitor.clone(),
            has_heads,
            sender: Some(sender),
        };
        let responses = iter::from_fn(move || {
            monitor.check_cancelled().ok()?;
            Some(server.wait_for(&pending.recv().ok()?))
        });
        Channel { submitter: Box::new(submitter), responses: Box::new(responses) }
    }

    /// An answer may take any time, but a server that hangs or has vanished closes no connection.
    fn wait_for(&self, pending: &Pending) -> Result<Response> {
        loop {
            match pending.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => {
                    self.endpoint.get::<IgnoredAny>("models", Some(PATIENCE))?;
                }
                ended => return ended.map_err(|cause| self.endpoint.unavailable(cause))?,
            }
        }
    }

    fn decide(
        &self,
        (request, images): (Request, Vec<Image>),
        has_heads: bool,
        monitor: &Monitor,
    ) -> Result<Response> {
        let endpoint = &self.endpoint;
        let inline = |Image { bytes, id, media_type, .. }| {
            let data = BASE64_STANDARD.encode(bytes);
            json!({"id": id, "source": {"type": "base64", "media_type": media_type, "data": data}})
        };
        let mut body = wire::write(request);
        body["images"] = images.into_iter().map(inline).collect();
        let (text, mut pause) = (body.to_string(), FIRST_PAUSE);
        let sent = loop {
            monitor.check_cancelled()?;
            let post = endpoint.with_key(endpoint.agent.post(endpoint.route("systemone")));
            let post = post.header("x-jet-heads", has_heads.to_string());
            let post = post.header("x-jet-settings", &self.settings.digest);
            match post.content_type("application/json").send(&text) {
                Ok(busy) if busy.status() == StatusCode::TOO_MANY_REQUESTS => thread::sleep(pause),
                sent => break sent,
            }
            pause = LONGEST_PAUSE.min(2 * pause);
        };
        let mut response: Response = endpoint.read(sent)?;
        let ids = body["questions"].as_object().into_iter().flat_map(|it| it.keys());
        if !response.answers.keys().eq(ids) {
            return Err(endpoint.unavailable("it has answered other questions"));
        }
        if !self.counts_images {
            (response.usage.text_input_tokens, response.usage.image_input_tokens) = (None, None);
        }
        Ok(response)
    }
}

/// Each request has a thread and a connection, so that the server can batch them.
struct Requests {
    server: Server,
    monitor: Monitor,
    has_heads: bool,
    /// None once nobody takes the responses.
    sender: Option<SyncSender<Pending>>,
}

impl Submit for Requests {
    fn submit(&mut self, request: Result<(Request, Vec<Image>)>) {
        let (server, monitor, has_heads) =
            (self.server.clone(), self.monitor.clone(), self.has_heads);
        let (done, pending) = mpsc::channel();
        thread::spawn(move || {
            let _ = done.send(request.and_then(|it| server.decide(it, has_heads, &monitor)));
        });
        self.sender = self.sender.take().filter(|sender| sender.send(pending).is_ok());
    }

    fn wait_for_room(&self) -> bool {
        self.sender.is_some()
    }
}

impl Endpoint {
    /// People also give just the host and port, or the address that they post to.
    fn new(given: &str, key: Option<&str>) -> Result<Self> {
        let base = given.trim().trim_end_matches('/');
        let base = base.trim_end_matches("/v1/systemone").trim_end_matches("/v1");
        let url = if base.contains("://") { base.to_owned() } else { format!("http://{base}") };
        let is_http = |it: Uri| matches!(it.scheme_str(), Some("http" | "https"));
        ensure!(
            url.parse().is_ok_and(is_http),
            "{given:?} is not the address of a server, such as http://127.0.0.1:8080"
        );
        // A proxy that was set for downloads is not meant to see the rows or the key.
        let config = jet_models::http_config().proxy(None);
        let config =
            config.max_idle_connections(2 * IN_FLIGHT).max_idle_connections_per_host(2 * IN_FLIGHT);
        Ok(Self { url, key: key.map(str::to_owned), agent: config.build().into() })
    }

    fn route(&self, name: &str) -> String {
        format!("{}/v1/{name}", self.url)
    }

    fn with_key<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        self.key.iter().fold(request, |it, key| it.header("authorization", format!("Bearer {key}")))
    }

    fn get<T: DeserializeOwned>(&self, name: &str, patience: Option<Duration>) -> Result<T> {
        let request = self.with_key(self.agent.get(self.route(name)));
        self.read(request.config().timeout_global(patience).build().call())
    }

    fn read<T: DeserializeOwned>(&self, sent: Sent) -> Result<T> {
        let (head, mut body) = sent.map_err(|cause| self.unavailable(cause))?.into_parts();
        let body = body.with_config().read_to_vec().map_err(|cause| self.unavailable(cause))?;
        let foreign = format!("it does not answer as `jet serve` {}", env!("CARGO_PKG_VERSION"));
        if head.status.is_success() {
            return serde_json::from_slice(&body).map_err(|_| self.unavailable(foreign));
        }
        let error = &serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"];
        Err(match (head.status.as_u16(), Error::deserialize(error), error["message"].as_str()) {
            (413 | 422 | 500, Ok(of_request), _) => of_request,
            (401, ..) if self.key.is_some() => {
                self.unavailable("it refuses the key in JET_API_KEY")
            }
            (401, ..) => self.unavailable("it needs its API key in JET_API_KEY"),
            (404, ..) | (_, _, None) => self.unavailable(format!("{foreign} ({})", head.status)),
            (_, _, Some(message)) => self.unavailable(message),
        })
    }

    fn unavailable(&self, cause: impl Display) -> Error {
        failure!(ModelUnavailable, format!("cannot use the server at {}: {cause}", self.url))
    }
}
