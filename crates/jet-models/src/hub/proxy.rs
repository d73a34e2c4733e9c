//! Which proxy a request goes through.
//!
//! ureq's own reading of the environment prefers `ALL_PROXY` to the scheme's variable, and connects
//! directly where it cannot parse one.

use ureq::Proxy;
use ureq::http::Uri;

/// `variable` reads the environment. A setting that cannot be used is an error, since a direct
/// connection is what the user has asked to avoid.
pub(super) fn for_url(
    url: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, String> {
    let either_case = |name: &str| {
        [name.to_owned(), name.to_uppercase()].into_iter().find_map(|it| Some((variable(&it)?, it)))
    };
    let exempt = either_case("no_proxy").unwrap_or_default().0.to_lowercase();
    if exempt.split([',', ' ']).any(|entry| covers(entry, url)) {
        return Ok(None);
    }
    let names = match url.scheme_str() {
        Some("https") => ["https_proxy", "all_proxy", "http_proxy"],
        _ => ["http_proxy", "all_proxy", "https_proxy"],
    };
    let Some((address, name)) = names.into_iter().find_map(either_case) else { return Ok(None) };
    // The address may hold a password, so the message leaves it out.
    Proxy::new(address.trim()).map(Some).map_err(|_| {
        format!("{name} is not the address of an HTTP or SOCKS proxy, such as http://host:3128")
    })
}

/// An entry of `NO_PROXY` is a host with its subdomains, and may have a port or end in `*`.
fn covers(entry: &str, url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().to_lowercase();
    let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
    if let Some(start) = entry.strip_suffix('*') {
        return host.starts_with(start);
    }
    let domain = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    let domain = domain.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
    let above = host.trim_matches(['[', ']']).strip_suffix(domain);
    !domain.is_empty() && above.is_some_and(|above| above.is_empty() || above.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy's host under settings such as `A=1;B=2`.
    fn chosen(url: &str, settings: &str) -> Result<Option<String>, String> {
        let variable = |name: &str| {
            settings
                .split(';')
                .find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
        };
        Ok(for_url(&url.parse().unwrap(), variable)?.map(|proxy| proxy.host().to_owned()))
    }

    #[test]
    fn the_schemes_own_proxy_comes_first_and_no_setting_is_passed_over() {
        for (url, settings, wanted) in [
            ("https://hub.test", "ALL_PROXY=socks5://all:1;https_proxy=http://own:1", "own"),
            ("https://hub.test", "ALL_PROXY=socks5h://all:1;http_proxy=http://other:1", "all"),
            ("https://hub.test", "HTTP_PROXY=other:1", "other"),
            ("http://hub.test", "HTTPS_PROXY=other:1;http_proxy=own:1", "own"),
        ] {
            assert_eq!(chosen(url, settings), Ok(Some(wanted.into())), "{settings}");
        }
        assert_eq!(chosen("https://hub.test", ""), Ok(None));
        let refusal = chosen("https://hub.test", "HTTPS_PROXY=ftp://me:secret@p").unwrap_err();
        assert!(refusal.contains("HTTPS_PROXY") && !refusal.contains("secret"), "{refusal}");
    }

    #[test]
    fn no_proxy_covers_whole_names_and_their_subdomains() {
        for (entries, url, is_direct) in [
            ("hub.test", "https://hub.test", true),
            ("hub.test", "https://cdn.eu.HUB.test/a", true),
            ("a.test, .hub.test", "https://hub.test", true),
            ("*.hub.test", "https://cdn.hub.test", true),
            ("hub.test:443", "https://hub.test", true),
            ("*", "https://hub.test", true),
            ("10.*", "http://10.1.2.3", true),
            ("::1", "http://[::1]:8080", true),
            ("hub.test:8080", "https://hub.test", false),
            ("hub.test", "https://github.test", false),
            ("hub.test", "https://hub.test.example", false),
            (",.", "https://hub.test", false),
        ] {
            let proxy = chosen(url, &format!("all_proxy=p:1;NO_PROXY={entries}")).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{entries} {url}");
        }
    }
}
