//! Ollama's names for models: `[[HOST/]NAMESPACE/]MODEL[:TAG]`.

use std::fmt;

use crate::hub::is_word;

/// Ollama's own registry, as its newer and its older folders spell it.
const OWN_HOSTS: [&str; 2] = ["ollama.com", "registry.ollama.ai"];
const OWN_NAMESPACE: &str = "library";
const USUAL_TAG: &str = "latest";

/// Displayed as `ollama list` shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OllamaName(String);

impl OllamaName {
    pub const PREFIX: &str = "ollama:";

    pub fn parse(text: &str) -> Option<Self> {
        // A colon before the last slash starts a host's port.
        let tagged = text.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (path, tag) = tagged.unwrap_or((text, USUAL_TAG));
        match path.split('/').collect::<Vec<_>>()[..] {
            [model] => Self::new(OWN_HOSTS[0], OWN_NAMESPACE, model, tag),
            [namespace, model] => Self::new(OWN_HOSTS[0], namespace, model, tag),
            [host, namespace, model] => Self::new(host, namespace, model, tag),
            _ => None,
        }
    }

    /// From `HOST/NAMESPACE/MODEL/TAG`.
    pub(super) fn of_manifest(path: &str) -> Option<Self> {
        let [host, namespace, model, tag] = path.split('/').collect::<Vec<_>>().try_into().ok()?;
        Self::new(host, namespace, model, tag)
    }

    fn new(host: &str, namespace: &str, model: &str, tag: &str) -> Option<Self> {
        let is_own = OWN_HOSTS.iter().any(|own| own.eq_ignore_ascii_case(host));
        let place = match (is_own, namespace.eq_ignore_ascii_case(OWN_NAMESPACE)) {
            (true, true) => String::new(),
            (true, false) => format!("{namespace}/"),
            (false, _) => format!("{host}/{namespace}/"),
        };
        let is_valid = host.split(':').chain([namespace, model, tag]).all(is_word);
        is_valid.then(|| Self(format!("{place}{model}:{tag}")))
    }

    pub(super) fn means(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl fmt::Display for OllamaName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}
