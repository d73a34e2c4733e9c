//! The user's token for the hub.

use std::fs;
use std::io::ErrorKind;
use std::net::IpAddr;

use ureq::http::Uri;

use crate::environment;

pub(super) struct Token {
    pub secret: String,
    /// Where the user would change it. Messages show this, never the secret.
    pub source: String,
}

impl Token {
    pub fn given(secret: &str) -> Self {
        Self { secret: secret.trim().into(), source: "HF_TOKEN".into() }
    }

    /// The one that `hf auth login` saved.
    pub fn saved() -> Option<Self> {
        let path = environment::path("HF_TOKEN_PATH");
        let path = path.or_else(|| environment::in_hugging_face_home("token"))?;
        let source = format!("the token in {}", path.display());
        // A public repository needs no token, so a file that cannot be read is no failure.
        let text = fs::read_to_string(&path).inspect_err(|error| {
            if error.kind() != ErrorKind::NotFound {
                tracing::warn!("cannot read {source}: {error}");
            }
        });
        let secret = text.ok()?.trim_start_matches('\u{feff}').trim().to_owned();
        (!secret.is_empty()).then_some(Self { secret, source })
    }
}

/// Whether nobody on the way could read a token that is sent to `url`.
pub(super) fn stays_private(url: &Uri, has_proxy: bool) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    url.scheme_str() == Some("https") || (is_loopback && !has_proxy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_private_only_straight_to_loopback() {
        let is_private = |url: &str, has_proxy| stays_private(&url.parse().unwrap(), has_proxy);
        for url in ["http://localhost:1", "http://127.0.0.2", "http://[::1]:1"] {
            assert!(is_private(url, false) && !is_private(url, true), "{url}");
        }
        for url in ["http://hub.test", "http://192.0.2.1", "http://127.0.0.1.hub.test"] {
            assert!(!is_private(url, false), "{url}");
        }
        assert!(is_private("https://hub.test", true));
    }
}
