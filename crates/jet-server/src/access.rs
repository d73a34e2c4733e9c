//! Who may use the server.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use jet_core::hash::sha256;
use jet_core::{Error, Setting, failure, phrase};
use subtle::ConstantTimeEq;

use crate::error::HttpError;

/// Who may use a server.
pub struct Access {
    /// Comparing digests takes the same time whatever the length of the key.
    key_digest: Option<[u8; 32]>,
    is_loopback: bool,
    allowed_hosts: Vec<String>,
}

impl Access {
    pub fn new(
        address: IpAddr,
        key: Option<String>,
        allow_unauthenticated: bool,
        allowed_hosts: Vec<String>,
    ) -> Result<Self, Error> {
        let is_loopback = address.to_canonical().is_loopback();
        if !is_loopback && key.is_none() && !allow_unauthenticated {
            return Err(failure!(
                InvalidConfig,
                "other machines could use a server on {address}: set an API key in \
                 JET_API_KEY, or pass ",
                Setting::AllowUnauthenticated,
            ));
        }
        let key_digest = key.map(sha256);
        Ok(Self { key_digest, is_loopback, allowed_hosts })
    }

    /// A web page can make a browser call loopback, directly or through a name that it controls.
    /// The first shows in `Origin`, the second in `Host`.
    pub(crate) fn check_origin(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        if !self.is_loopback {
            return Ok(());
        }
        for name in [header::HOST, header::ORIGIN] {
            for value in headers.get_all(&name) {
                let text = value.to_str().unwrap_or_default();
                let authority = match text.split_once("://") {
                    Some((_, authority)) if name == header::ORIGIN => authority,
                    _ => text,
                };
                if !self.is_local(authority) {
                    let message = phrase!(
                        "the {name} header names {text:.100}, which is not this machine; \
                         call localhost, or start the server with ",
                        Setting::AllowHost.set_to("NAME"),
                    );
                    return Err(HttpError::new(StatusCode::FORBIDDEN, "permission_error", message));
                }
            }
        }
        Ok(())
    }

    fn is_local(&self, authority: &str) -> bool {
        let Ok(parsed) = authority.parse::<Authority>() else { return false };
        let host = parsed.host();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let mut names = self.allowed_hosts.iter().map(String::as_str).chain(["localhost"]);
        !authority.contains('@')
            && (address.is_ok_and(|address| address.to_canonical().is_loopback())
                || names.any(|name| name.eq_ignore_ascii_case(host)))
    }

    pub(crate) fn check_key(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let Some(expected) = &self.key_digest else { return Ok(()) };
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let message = match given {
            Some((_, key)) if bool::from(sha256(key.trim()).ct_eq(expected)) => {
                return Ok(());
            }
            Some(_) => "the API key is wrong",
            None => "this server needs an API key; send `Authorization: Bearer KEY`",
        };
        Err(HttpError::new(StatusCode::UNAUTHORIZED, "authentication_error", message))
    }
}

// Servers beyond loopback are tested here, so that no test opens a port to the network.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_loopback_a_key_or_the_flag_is_needed_and_any_host_name_will_do() {
        let headers = HeaderMap::from_iter([(header::HOST, "jet.example".parse().unwrap())]);
        for address in ["0.0.0.0", "::", "192.0.2.1"].map(|text| text.parse().unwrap()) {
            let error = Access::new(address, None, false, Vec::new()).err().unwrap().to_string();
            assert!(error.contains("JET_API_KEY") && error.contains("allow_unauthenticated"));

            let open = Access::new(address, None, true, Vec::new()).unwrap();
            assert!(open.check_origin(&headers).is_ok() && open.check_key(&headers).is_ok());

            let keyed = Access::new(address, Some("k".into()), true, Vec::new()).unwrap();
            assert!(keyed.check_origin(&headers).is_ok() && keyed.check_key(&headers).is_err());
        }
    }
}
