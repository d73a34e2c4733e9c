//! HTTP requests to a Hugging Face hub: the token, redirects and retries.
//!
//! The `hf-hub` crate needs an async runtime, and sends the token over plain HTTP too.

mod download;
mod listing;
mod proxy;
mod rate_limit;
mod token;

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use oxiri::IriRef;
use ureq::config::ConfigBuilder;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body};

use crate::environment;
use crate::error::{ModelError, Result};
pub(crate) use listing::{Listing, RemoteFile, is_repository, is_word};
use token::Token;

const MAX_REDIRECTS: usize = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const BUSY_RETRIES: u32 = 5;
/// Fewer, so that a user who is offline hears of it soon.
const CONNECTION_RETRIES: u32 = 2;

pub(crate) struct Hub {
    endpoint: String,
    /// Where it is not given, the saved one is read on first use.
    token: OnceLock<Option<Token>>,
    is_offline: bool,
    /// Made on first use: most runs find their model in the cache.
    agent: LazyLock<Agent>,
}

/// Why one attempt failed.
enum Failure {
    /// With how many retries it deserves, and any pause that the server asked for.
    Transient(String, u32, Option<Duration>),
    Final(ModelError),
}

impl Failure {
    fn connection(reason: String) -> Self {
        Self::Transient(reason, CONNECTION_RETRIES, None)
    }
}

impl<E: Into<ModelError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Final(error.into())
    }
}

type Attempt<T> = std::result::Result<T, Failure>;

impl Hub {
    pub const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

    pub fn new(endpoint: &str, token: Option<&str>) -> Self {
        let endpoint = endpoint.trim().trim_end_matches('/').into();
        let token = OnceLock::from(token.map(Token::given));
        Self { endpoint, token, is_offline: false, agent: LazyLock::new(new_agent) }
    }

    /// With the settings of Hugging Face's own libraries.
    pub fn from_env() -> Self {
        let endpoint = environment::text("HF_ENDPOINT");
        let token = environment::text("HF_TOKEN");
        let mut hub =
            Self::new(endpoint.as_deref().unwrap_or(Self::DEFAULT_ENDPOINT), token.as_deref());
        if token.is_none() && !environment::is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
            hub.token = OnceLock::new();
        }
        Self { is_offline: environment::is_on("HF_HUB_OFFLINE"), ..hub }
    }

    fn token(&self) -> Option<&Token> {
        self.token.get_or_init(Token::saved).as_ref()
    }

    fn require_online(&self, wanted: &str) -> Result<()> {
        let reason = "it is not on this machine, and HF_HUB_OFFLINE is set. Unset that, or choose \
                      a model that `jet models` shows as cached";
        if self.is_offline { Err(refused(wanted, reason)) } else { Ok(()) }
    }

    /// Gets `url`, or the `range` of its bytes. Redirects are followed here, since ureq would take
    /// the token to another port of the same host, and the first address's proxy to every other.
    fn get(&self, url: &str, range: Option<&str>) -> Attempt<Response<Body>> {
        let home = origin(&self.endpoint).ok_or_else(|| {
            let endpoint = &self.endpoint;
            ModelError::InvalidSpec(format!("HF_ENDPOINT {endpoint:?} is not an http or https URL"))
        })?;
        let mut current = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let place = origin(&current)
                .filter(|place| place.starts_with("https:") || home.starts_with("http:"))
                .ok_or_else(|| refused(url, "it leads to an invalid or insecure address"))?;
            let uri: Uri = current.parse().expect("it has an origin");
            let proxy = proxy::for_url(&uri, environment::text).map_err(|it| refused(url, &it))?;
            let is_private = token::stays_private(&uri, proxy.is_some());
            let token = self.token().filter(|_| place == home && is_private);
            let mut request = self.agent.get(uri).config().proxy(proxy).build();
            if let Some(token) = token {
                request = request.header("Authorization", format!("Bearer {}", token.secret));
            }
            if let Some(range) = range {
                request = request.header("Range", format!("bytes={range}"));
            }
            let response = request.call().map_err(|error| match (error, token) {
                (ureq::Error::Http(_), Some(token)) => {
                    refused(url, &format!("{} is not a valid token", token.source)).into()
                }
                (error, _) => Failure::connection(format!("cannot reach {place}: {error}")),
            })?;
            let location = header(&response, "location").map(IriRef::parse_unchecked);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return self.check_status(url, response, is_private);
            };
            current = IriRef::parse_unchecked(current).resolve_unchecked(&location).into_inner();
        }
        Err(refused(url, "it redirects too often").into())
    }

    fn check_status(
        &self,
        url: &str,
        response: Response<Body>,
        is_private: bool,
    ) -> Attempt<Response<Body>> {
        let status = response.status();
        let advice = match status.as_u16() {
            200 | 206 => return Ok(response),
            408 | 429 | 500.. => {
                // The hub sends this header with every answer.
                let quotas = header(&response, "ratelimit").filter(|_| status == 429);
                let renewal = quotas.and_then(rate_limit::time_to_renewal);
                let asked = header(&response, "retry-after").and_then(|value| value.parse().ok());
                let hint = match (renewal, self.token()) {
                    (Some(_), None) => " (HF_TOKEN raises its rate limit)",
                    _ => "",
                };
                let reason = format!("the server answered {status}{hint}");
                let pause = renewal.or(asked.map(Duration::from_secs));
                return Err(Failure::Transient(reason, BUSY_RETRIES, pause));
            }
            400 => ". If the file is very large, get it with `hf download`, whose cache Jet reads",
            401 | 403 => match self.token() {
                Some(Token { source, .. }) if !is_private => &format!(
                    ". Jet does not send {source} over plain HTTP; give HF_ENDPOINT as https"
                ),
                Some(Token { source, .. }) => &format!(
                    ". Check the name, and that {source} is valid and may read this repository"
                ),
                None => ". Check the name; a private or gated repository needs HF_TOKEN",
            },
            404 => {
                ". Check the name and HF_ENDPOINT. If the repository has dropped this revision, \
                 delete its folder in the model cache"
            }
            _ => "",
        };
        Err(refused(url, &format!("the server answered {status}{advice}")).into())
    }
}

fn with_retries<T>(url: &str, mut attempt: impl FnMut() -> Attempt<T>) -> Result<T> {
    let mut retries = 0;
    loop {
        let (reason, allowed, asked_pause) = match attempt() {
            Ok(value) => return Ok(value),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Transient(reason, allowed, pause)) => (reason, allowed, pause),
        };
        if retries >= allowed {
            let advice = "Check the network and HF_ENDPOINT, then run again to resume";
            return Err(refused(url, &format!("{reason}. {advice}")));
        }
        let pause = asked_pause.unwrap_or(FIRST_PAUSE * (1 << retries)).min(LONGEST_PAUSE);
        tracing::warn!("{reason}; trying again in {pause:?}");
        std::thread::sleep(pause);
        retries += 1;
    }
}

fn new_agent() -> Agent {
    // Long, because a caching mirror may fetch a whole file before it answers.
    http_config().timeout_per_read(Some(Duration::from_secs(120))).build().into()
}

/// What all of Jet's HTTP clients start from. It follows no redirect.
pub fn http_config() -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds everywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // The platform's roots, because a company proxy's certificate is in no bundled list.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider)
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .user_agent(concat!("jet/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(20)))
}

/// The scheme, host and port of an HTTP URL.
fn origin(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    Some(format!("{scheme}://{}", uri.authority()?).to_lowercase())
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn refused(url: &str, reason: &str) -> ModelError {
    ModelError::Download(format!("cannot download {url}: {reason}"))
}
