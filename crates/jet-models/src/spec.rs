//! What a user may type for a model.

use std::path::{Path, PathBuf};

use crate::adapter::Adapter;
use crate::catalogue::{CATALOGUE, Entry, Origin};
use crate::error::{ModelError, Result};
use crate::external::OllamaName;
use crate::hub::is_repository;
use crate::import::Quant;

/// A catalogue name, a hub repository, one of Ollama's models or a local file.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelSpec {
    pub(crate) kind: Kind,
    /// In lower case.
    pub(crate) quant: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Named(&'static Entry),
    Repository(String),
    Ollama { name: OllamaName, as_typed: String },
    File(PathBuf),
}

impl ModelSpec {
    /// Reads `NAME[:QUANT]`, `OWNER/REPO[:QUANT]`, `ollama:NAME[:TAG]` or a path.
    ///
    /// A catalogue name always wins. After that, a text that names an existing file, ends in
    /// `.gguf` or cannot be a repository is a path.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, quant) = match text.split_once(':') {
            Some((name, quant)) => (name, Some(quant.to_lowercase())),
            None => (text, None),
        };
        if let Some(entry) = CATALOGUE.iter().find(|entry| entry.name.eq_ignore_ascii_case(name)) {
            check_quant(entry, quant.as_deref())?;
            return Ok(Self { kind: Kind::Named(entry), quant });
        }
        if text.contains("://") {
            return Err(ModelError::InvalidSpec(format!(
                "{text} is a URL: name a hub repository as OWNER/REPO[:QUANT]"
            )));
        }
        let path = Path::new(text);
        if let Some(name) = text.strip_prefix(OllamaName::PREFIX).filter(|_| !path.is_file()) {
            let name = OllamaName::parse(name).ok_or_else(|| {
                ModelError::InvalidSpec(format!(
                    "{text:?} is not ollama:NAME[:TAG] with a name that `ollama list` could show"
                ))
            })?;
            let kind = Kind::Ollama { name, as_typed: text.into() };
            return Ok(Self { kind, quant: None });
        }
        let is_gguf = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gguf"));
        if is_repository(name) && !path.is_file() && (quant.is_some() || !is_gguf) {
            return Ok(Self { kind: Kind::Repository(name.into()), quant });
        }
        if is_gguf || path.exists() || text.contains(std::path::is_separator) {
            return Ok(Self::file(path));
        }
        let names: Vec<_> = CATALOGUE.iter().map(|entry| entry.name).collect();
        Err(ModelError::InvalidSpec(format!(
            "unknown model {text:?}: give one of {}, a hub repository as OWNER/REPO[:QUANT], \
             ollama:NAME[:TAG], or the path of a GGUF file",
            names.join(", ")
        )))
    }

    /// What to parse for the model that answered as `id` from a file with this hash. `None` for a
    /// local file, whose path an id does not hold.
    pub fn name_of(id: &str, sha256: &str) -> Option<String> {
        // Users can set an id to anything, so the hash has the last word.
        let by_hash = CATALOGUE.iter().find(|entry| entry.sha256().as_deref() == Some(sha256));
        match (Self::parse(id).map(|spec| spec.kind), by_hash) {
            (Ok(Kind::Named(named)), Some(entry)) if named.name == entry.name => Some(id.into()),
            (Ok(Kind::Repository(named)), Some(entry))
                if named == entry.repository && entry.adapter.is_none() =>
            {
                Some(id.into())
            }
            (_, Some(entry)) => Some(entry.name.into()),
            (Ok(Kind::File(_)) | Err(_), None) => None,
            (Ok(_), None) => Some(id.into()),
        }
    }

    /// A local GGUF file, whatever its name looks like.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { kind: Kind::File(path.into()), quant: None }
    }

    pub(crate) fn adapter(&self) -> Option<&'static Adapter> {
        if let Kind::Named(entry) = self.kind { entry.adapter } else { None }
    }

    /// The model's name in responses.
    pub(crate) fn id(&self) -> String {
        let name = match &self.kind {
            Kind::Named(entry) => entry.name.into(),
            Kind::Repository(repository) => repository.into(),
            Kind::Ollama { as_typed, .. } => as_typed.into(),
            Kind::File(path) => path.file_stem().unwrap_or_default().to_string_lossy(),
        };
        match &self.quant {
            Some(quant) => format!("{name}:{quant}"),
            None => name.into_owned(),
        }
    }
}

fn check_quant(entry: &Entry, quant: Option<&str>) -> Result<()> {
    match (entry.origin, quant) {
        (Origin::ReadyMade(fixed), Some(quant)) if fixed != quant => {
            Err(ModelError::InvalidSpec(format!(
                "{} comes only as {fixed}: for another quantisation try {}:{quant}",
                entry.name, entry.repository
            )))
        }
        (Origin::Converted(_), Some(quant)) => quant.parse::<Quant>().map(drop),
        _ => Ok(()),
    }
}
