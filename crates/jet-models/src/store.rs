//! The cache's folders, and the places that fill it.

use std::env;
use std::path::{Path, PathBuf};

use jet_core::hash::sha256_hex;

use crate::adapter::Adapter;
use crate::error::{ModelError, Result};
use crate::external::{ExternalModel, OtherFolders};
use crate::hub::{Hub, Listing};
use crate::local::walk;
use crate::progress::Progress;
use crate::verifier::Verifier;

/// Names the layout and the importer's output: change it when either changes.
const LAYOUT_VERSION: &str = "v1";

/// A model that is ready to load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFiles {
    pub id: String,
    /// The GGUF file, or the first part of a split one.
    pub model: PathBuf,
    /// What llama.cpp loads in its place, if that is one of Ollama's own files.
    pub copy: Option<PathBuf>,
    pub projector: Option<PathBuf>,
    pub adapter: Option<&'static Adapter>,
}

impl ModelFiles {
    pub(crate) fn new(id: String, model: PathBuf) -> Self {
        Self { id, model, copy: None, projector: None, adapter: None }
    }

    /// The file to load.
    pub fn loadable(&self) -> &Path {
        self.copy.as_ref().unwrap_or(&self.model)
    }

    pub(crate) fn external(id: String, model: ExternalModel) -> Self {
        let projector = model.projector.map(|file| file.path);
        Self { projector, ..Self::new(id, model.parts[0].path.clone()) }
    }

    pub(crate) fn sha256(&self, verifier: Verifier) -> Result<String> {
        let file = verifier.sha256(&self.model)?;
        let file = if self.copy.is_some() { sha256_of_copy(&file) } else { file };
        Ok(self.adapter.map(|adapter| adapter.sha256_on(&file)).unwrap_or(file))
    }
}

/// The hash that profiles and sidecars hold of a model that runs from a copy: never change it.
pub(crate) fn sha256_of_copy(source_sha256: &str) -> String {
    sha256_hex(format!("{source_sha256}+copy"))
}

/// A cache folder, the hub that fills it, and the folders of other programs that spare it.
pub struct Store {
    home: PathBuf,
    hashes: PathBuf,
    pub(crate) models: PathBuf,
    pub(crate) copies: PathBuf,
    pub(crate) hub: Hub,
    pub(crate) others: OtherFolders,
    /// The hash of a file that gets no copy.
    pub(crate) never_copied: Option<String>,
}

impl Store {
    /// The cache in `JET_HOME` or the platform's cache folder, with the usual settings of the hub
    /// and of other programs.
    pub fn from_env() -> Result<Self> {
        let home = env::var_os("JET_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(dirs::cache_dir()?.join("jet"))).ok_or_else(|| {
            ModelError::InvalidSpec("this user has no cache folder: set JET_HOME".into())
        })?;
        Ok(Self { hub: Hub::from_env(), others: OtherFolders::from_env(), ..Self::at(home) })
    }

    /// A cache in `home` that fetches from huggingface.co without a token.
    pub fn at(home: impl AsRef<Path>) -> Self {
        let home = std::path::absolute(&home).unwrap_or_else(|_| home.as_ref().into());
        let [hashes, models, copies] =
            ["hashes", "models", "ollama"].map(|it| home.join(LAYOUT_VERSION).join(it));
        let hub = Hub::new(Hub::DEFAULT_ENDPOINT, None);
        Self {
            home,
            hashes,
            models,
            copies,
            hub,
            others: OtherFolders::default(),
            never_copied: None,
        }
    }

    /// Fetches from `endpoint`, which is the only place that `token` is sent to.
    pub fn with_hub(self, endpoint: &str, token: Option<&str>) -> Self {
        Self { hub: Hub::new(endpoint, token), ..self }
    }

    /// Uses the models in these folders where they lie.
    pub fn with_other_folders(self, others: OtherFolders) -> Self {
        Self { others, ..self }
    }

    /// For a profile or an output that holds this hash of its model. A few of Ollama's own files load
    /// with no copy, if poorly, and what was made that way holds only that way.
    pub fn continuing(self, model_sha256: Option<&str>) -> Self {
        Self { never_copied: model_sha256.map(Into::into), ..self }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The file's SHA-256, remembered until the file changes.
    pub fn sha256(&self, gguf: &Path) -> Result<String> {
        self.verifier(&drop).sha256(gguf)
    }

    /// The hash that profiles and sidecars hold: the file's, joined with any adapter's.
    pub fn sha256_of_model(&self, files: &ModelFiles) -> Result<String> {
        files.sha256(self.verifier(&drop))
    }

    pub(crate) fn verifier<'a>(&'a self, progress: &'a dyn Fn(Progress)) -> Verifier<'a> {
        Verifier { folder: &self.hashes, rehash: false, progress }
    }

    pub(crate) fn listing_path(&self, repository: &str) -> PathBuf {
        self.models.join(repository).join("listing.json")
    }

    /// Those of all the repositories that have been used.
    pub(crate) fn pinned_listings(&self) -> impl Iterator<Item = Listing> {
        let read = |name: &str| Listing::from_json(&std::fs::read(self.listing_path(name)).ok()?);
        walk(&self.models, 2).filter_map(move |(_, name)| read(&name))
    }
}
