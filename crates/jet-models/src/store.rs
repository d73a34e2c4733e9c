//! The cache: turns a [`ModelSpec`] into files on disk.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Progress;
use crate::catalogue::{CATALOGUE, Entry};
use crate::error::{ModelError, Result};
use crate::hashes::Hashes;
use crate::hub::{Hub, Listing};
use crate::local;
use crate::recipe::Recipe;
use crate::snapshot::Snapshot;
use crate::spec::{ModelSpec, Source};

/// Names the layout and the importer's output: change it when either changes.
const LAYOUT_VERSION: &str = "v1";
/// Work on fewer bytes is over too soon to be worth a line or a bar.
const SMALLEST_REPORTED: u64 = 100_000;
pub(crate) const LISTING_FILE: &str = "listing.json";

/// A model that is ready to load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFiles {
    pub id: String,
    /// The GGUF file, or the first part of a split one.
    pub model: PathBuf,
    pub projector: Option<PathBuf>,
}

/// A cache folder and the hub that fills it.
pub struct Store {
    home: PathBuf,
    hub: Hub,
}

impl Store {
    /// The cache in `JET_HOME` or the platform's cache folder, with the hub's usual settings.
    pub fn from_env() -> Result<Self> {
        let home = env::var_os("JET_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(dirs::cache_dir()?.join("jet"))).ok_or_else(|| {
            ModelError::InvalidSpec("this user has no cache folder: set JET_HOME".into())
        })?;
        Ok(Self { hub: Hub::from_env(), ..Self::at(home) })
    }

    /// A cache in `home` that fetches from huggingface.co without a token.
    pub fn at(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        let home = std::path::absolute(&home).unwrap_or(home);
        Self { home, hub: Hub::new(Hub::DEFAULT_ENDPOINT, None) }
    }

    /// Fetches from `endpoint`, which is the only place that `token` is sent to.
    pub fn with_hub(self, endpoint: &str, token: Option<&str>) -> Self {
        Self { hub: Hub::new(endpoint, token), ..self }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Finds the model's files, fetching and converting those that the cache lacks. It refuses a
    /// cached file whose contents have changed.
    ///
    /// `projector` is `None` unless `with_projector` is set and the model has one.
    pub fn resolve(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Result<ModelFiles> {
        self.provide(spec, with_projector, progress, |_, _| Ok(()))
    }

    /// Like [`resolve`](Self::resolve), but hashes all cached files afresh and replaces damaged ones.
    pub fn pull(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Result<ModelFiles> {
        self.provide(spec, with_projector, progress, |snapshot, recipe| {
            snapshot.remove_damaged(recipe, with_projector)
        })
    }

    /// Whether [`resolve`](Self::resolve) has nothing to fetch or convert. It uses no network.
    pub fn is_cached(&self, spec: &ModelSpec, with_projector: bool) -> Result<bool> {
        let listing = match &spec.source {
            Source::Named(entry) => entry.listing(),
            Source::Repository(name)
                if self.models_folder().join(name).join(LISTING_FILE).exists() =>
            {
                self.pinned_listing(name, spec)?
            }
            Source::Repository(_) => return Ok(false),
            Source::File(_) => return Ok(true),
        };
        let recipe = Recipe::new(&listing, spec.quant.as_deref())?;
        Ok(self.snapshot(&listing, &drop).is_complete(&recipe, with_projector))
    }

    /// The file's SHA-256, remembered until the file changes.
    pub fn sha256(&self, gguf: &Path) -> Result<String> {
        self.hashes().recall(gguf, &|_, _| ())
    }

    /// Fails if `path` leads to a file in the cache whose contents have changed.
    pub fn check_if_cached(&self, path: &Path, progress: &dyn Fn(Progress)) -> Result<()> {
        let (Ok(path), Ok(models)) = (path.canonicalize(), self.models_folder().canonicalize())
        else {
            return Ok(());
        };
        let Ok(cached) = path.strip_prefix(models) else { return Ok(()) };
        for listing in CATALOGUE.iter().map(Entry::listing).chain(self.pinned_listings()) {
            let folder = Path::new(&listing.repository).join(&listing.revision);
            if let Ok(inside) = cached.strip_prefix(folder) {
                self.snapshot(&listing, &notable(progress)).refuse_damaged_file(inside)?;
            }
        }
        Ok(())
    }

    fn provide(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        progress: &dyn Fn(Progress),
        check: impl Fn(&Snapshot, &Recipe) -> Result<()>,
    ) -> Result<ModelFiles> {
        let listing = match &spec.source {
            Source::Named(entry) => entry.listing(),
            Source::Repository(repository) => self.pinned_listing(repository, spec)?,
            Source::File(path) => {
                self.check_if_cached(path, progress)?;
                local::check_gguf(path)?;
                return Ok(ModelFiles { id: spec.id(), model: path.clone(), projector: None });
            }
        };
        let recipe = Recipe::new(&listing, spec.quant.as_deref())?;
        let report = notable(progress);
        let snapshot = self.snapshot(&listing, &report);
        check(&snapshot, &recipe)?;
        snapshot.complete(&recipe, with_projector)?;
        snapshot.refuse_damaged(&recipe, with_projector, &spec.id())?;
        let (mut parts, projector) = snapshot.paths(&recipe);
        let projector = projector.filter(|path| with_projector && path.is_file());
        Ok(ModelFiles { id: spec.id(), model: parts.swap_remove(0), projector })
    }

    /// A repository stays at the revision of its first use, so that answers do not drift.
    fn pinned_listing(&self, repository: &str, spec: &ModelSpec) -> Result<Listing> {
        let path = self.models_folder().join(repository).join(LISTING_FILE);
        if path.exists() {
            let bytes = fs::read(&path).map_err(ModelError::io("read", &path))?;
            let path = path.display();
            let listing = Listing::from_json(&bytes).ok_or_else(|| {
                ModelError::Corrupt(format!("{path} is damaged: delete it and try again"))
            })?;
            return match Recipe::new(&listing, spec.quant.as_deref()) {
                Ok(_) => Ok(listing),
                Err(error) => Err(ModelError::InvalidSpec(format!(
                    "{error}. To see files added since its first use, delete {path}"
                ))),
            };
        }
        let listing = self.hub.list(repository)?;
        // A request that the repository cannot meet pins nothing.
        Recipe::new(&listing, spec.quant.as_deref())?;
        local::write_atomically(&path, &listing.to_json())?;
        Ok(listing)
    }

    fn hashes(&self) -> Hashes {
        Hashes(self.home.join(LAYOUT_VERSION).join("hashes"))
    }

    pub(crate) fn models_folder(&self) -> PathBuf {
        self.home.join(LAYOUT_VERSION).join("models")
    }

    pub(crate) fn snapshot<'a>(
        &'a self,
        listing: &'a Listing,
        progress: &'a dyn Fn(Progress),
    ) -> Snapshot<'a> {
        let folder = self.models_folder().join(&listing.repository).join(&listing.revision);
        Snapshot { folder, listing, hub: &self.hub, hashes: self.hashes(), progress }
    }
}

fn notable(progress: &dyn Fn(Progress)) -> impl Fn(Progress) {
    move |step| {
        if step.total.is_none_or(|total| total >= SMALLEST_REPORTED) {
            progress(step);
        }
    }
}
