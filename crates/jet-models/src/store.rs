//! The cache: turns a [`ModelSpec`] into files on disk.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Progress;
use crate::adapter::Adapter;
use crate::catalogue::{CATALOGUE, Entry};
use crate::error::{ModelError, Result};
use crate::hashes::{Hashes, Reading};
use crate::hub::{Hub, Listing};
use crate::import::Quant;
use crate::in_place::{self, HeldFile, HeldModel, OtherFolders};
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
    pub adapter: Option<&'static Adapter>,
}

impl ModelFiles {
    pub(crate) fn held(id: String, model: HeldModel) -> Self {
        let projector = model.projector.map(|file| file.path);
        Self { id, model: model.first.path, projector, adapter: None }
    }
}

/// A cache folder, the hub that fills it, and the folders of other programs that spare it.
pub struct Store {
    home: PathBuf,
    hub: Hub,
    pub(crate) others: OtherFolders,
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
    pub fn at(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        let home = std::path::absolute(&home).unwrap_or(home);
        Self { home, hub: Hub::new(Hub::DEFAULT_ENDPOINT, None), others: OtherFolders::default() }
    }

    /// Fetches from `endpoint`, which is the only place that `token` is sent to.
    pub fn with_hub(self, endpoint: &str, token: Option<&str>) -> Self {
        Self { hub: Hub::new(endpoint, token), ..self }
    }

    /// Uses the models in these folders where they lie.
    pub fn with_other_folders(self, others: OtherFolders) -> Self {
        Self { others, ..self }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Finds the model's files, fetching and converting those that neither the cache nor another
    /// program has. It refuses a file whose contents have changed.
    ///
    /// `projector` is `None` unless `with_projector` is set and the model has one.
    pub fn resolve(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Result<ModelFiles> {
        self.provide(spec, with_projector, Reading::IfChanged, &notable(progress))
    }

    /// Like [`resolve`](Self::resolve), but hashes all files afresh and replaces damaged ones in the
    /// cache.
    pub fn pull(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Result<ModelFiles> {
        self.provide(spec, with_projector, Reading::Always, &notable(progress))
    }

    /// Whether [`resolve`](Self::resolve) has nothing to fetch or convert. It uses no network.
    pub fn is_cached(&self, spec: &ModelSpec, with_projector: bool) -> Result<bool> {
        let Some(model) = self.held_elsewhere(spec, with_projector, Reading::IfChanged, &drop)?
        else {
            return self.is_complete(spec, with_projector);
        };
        let missing = missing_projector(spec, &model).filter(|_| with_projector);
        Ok(missing.is_none_or(|(listing, recipe)| {
            self.snapshot(&listing, &drop).is_complete(&recipe, true)
        }))
    }

    /// As `is_cached`, but without what other programs have of a hub's model.
    fn is_complete(&self, spec: &ModelSpec, with_projector: bool) -> Result<bool> {
        let listing = match &spec.source {
            Source::Named(entry) => entry.listing(),
            Source::Repository(name)
                if self.models_folder().join(name).join(LISTING_FILE).exists() =>
            {
                self.pinned_listing(name, spec)?
            }
            Source::Repository(_) => return Ok(false),
            Source::Ollama { name, .. } => return self.others.ollama_model(name).map(|_| true),
            Source::File(_) => return Ok(true),
        };
        let recipe = Recipe::new(&listing, spec.quant.as_deref())?;
        Ok(self.snapshot(&listing, &drop).is_complete(&recipe, with_projector))
    }

    /// The file's SHA-256, remembered until the file changes.
    pub fn sha256(&self, gguf: &Path) -> Result<String> {
        self.hashes().recall(gguf, &|_, _| ())
    }

    /// The hash that profiles and sidecars hold: the file's, joined with any adapter's.
    pub fn sha256_of_model(&self, files: &ModelFiles) -> Result<String> {
        let file = self.sha256(&files.model)?;
        Ok(files.adapter.map(|adapter| adapter.sha256_on(&file)).unwrap_or(file))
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
        reading: Reading,
        progress: &dyn Fn(Progress),
    ) -> Result<ModelFiles> {
        let (id, adapter) = (spec.id(), spec.adapter());
        let from_cache = |listing: &Listing, recipe: &Recipe| -> Result<_> {
            let snapshot = self.snapshot(listing, progress);
            if reading == Reading::Always {
                snapshot.remove_damaged(recipe, with_projector)?;
            }
            snapshot.complete(recipe, with_projector)?;
            snapshot.refuse_damaged(recipe, with_projector, &id)?;
            let (parts, projector) = snapshot.paths(recipe);
            Ok((parts, projector.filter(|path| with_projector && path.is_file())))
        };
        if let Some(model) = self.held_elsewhere(spec, with_projector, reading, progress)? {
            let projector = match missing_projector(spec, &model) {
                Some((listing, recipe)) => from_cache(&listing, &recipe)?.1,
                None => model.projector.map(|file| file.path),
            };
            return Ok(ModelFiles { id, model: model.first.path, projector, adapter });
        }
        let listing = match &spec.source {
            Source::Named(entry) => entry.listing(),
            Source::Repository(repository) => self.pinned_listing(repository, spec)?,
            Source::Ollama { name, .. } => {
                let model = self.others.ollama_model(name)?;
                let model = model.verified(with_projector, &self.hashes(), reading, progress)?;
                return Ok(ModelFiles::held(id, model));
            }
            Source::File(path) => {
                self.check_if_cached(path, progress)?;
                local::check_gguf(path)?;
                return Ok(ModelFiles { id, model: path.clone(), projector: None, adapter });
            }
        };
        let recipe = Recipe::new(&listing, spec.quant.as_deref())?;
        let (mut parts, projector) = from_cache(&listing, &recipe)?;
        Ok(ModelFiles { id, model: parts.swap_remove(0), projector, adapter })
    }

    /// The verified GGUF files that another program has of a hub's model which the cache lacks.
    fn held_elsewhere(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        reading: Reading,
        progress: &dyn Fn(Progress),
    ) -> Result<Option<HeldModel>> {
        let quant = spec.quant.as_deref();
        let model = match &spec.source {
            Source::File(_) | Source::Ollama { .. } => None,
            // An error here comes again if no other program has the model either.
            _ if self.is_complete(spec, false).unwrap_or(false) => None,
            Source::Repository(name) => {
                in_place::gguf_model(&self.others.repository(name), quant, || {
                    self.hub.list(name).ok()
                })?
            }
            Source::Named(entry) => {
                let folders = self.others.repository(entry.repository);
                let recipe = Recipe::new(&entry.listing(), quant)?;
                let is_sound = |file: &HeldFile| file.passes(&self.hashes(), reading, progress);
                return Ok(in_place::pinned_model(
                    &folders,
                    entry.name,
                    &recipe,
                    is_sound,
                    with_projector,
                ));
            }
        };
        model.map(|it| it.verified(with_projector, &self.hashes(), reading, progress)).transpose()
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
        let folders = self.others.repository(repository);
        let quant = spec.quant.as_deref().map_or(Ok(Quant::default()), str::parse);
        let of_held = |held| in_place::checkpoint_listing(held, repository, |it| self.sha256(it));
        let listing = match (folders.iter().find(|folder| folder.has_checkpoint()), quant) {
            // Where the hub has a ready-made file beside the checkpoint, this name means that file.
            (Some(held), Ok(Quant::Q4KM)) => {
                self.hub.list(repository).or_else(|_| of_held(held))?
            }
            (Some(held), Ok(_)) => of_held(held)?,
            _ => self.hub.list(repository)?,
        };
        // A request that the repository cannot meet pins nothing.
        Recipe::new(&listing, spec.quant.as_deref())?;
        local::write_atomically(&path, &listing.to_json())?;
        Ok(listing)
    }

    pub(crate) fn hashes(&self) -> Hashes {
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
        Snapshot {
            folder,
            listing,
            hub: &self.hub,
            others: &self.others,
            hashes: self.hashes(),
            progress,
        }
    }
}

/// How to download only the pinned projector of a named model that another program has without it.
fn missing_projector(spec: &ModelSpec, held: &HeldModel) -> Option<(Listing, Recipe)> {
    let (Source::Named(entry), None) = (&spec.source, &held.projector) else { return None };
    let listing = entry.listing();
    let Ok(Recipe::Download { projector, .. }) = Recipe::new(&listing, None) else { return None };
    Some((listing, Recipe::Download { parts: Vec::new(), projector }))
}

pub(crate) fn notable(progress: &dyn Fn(Progress)) -> impl Fn(Progress) {
    move |step| {
        if step.total.is_none_or(|total| total >= SMALLEST_REPORTED) {
            progress(step);
        }
    }
}
