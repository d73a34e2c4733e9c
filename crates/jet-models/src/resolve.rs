//! Turns a [`ModelSpec`] into files: from the cache, from another program, or from the hub.

use std::path::Path;

use crate::catalogue::{CATALOGUE, Entry};
use crate::error::{ModelError, Result};
use crate::external::{self, ExternalFile, ExternalModel};
use crate::hub::Listing;
use crate::import::Quant;
use crate::local;
use crate::progress::Progress;
use crate::snapshot::{Gguf, Snapshot};
use crate::spec::{Kind, ModelSpec};
use crate::store::{ModelFiles, Store};
use crate::verifier::Verifier;

impl Store {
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
        Resolver { store: self, spec, with_projector, verifier: self.verifier(progress) }.files()
    }

    /// Like [`resolve`](Self::resolve), but hashes all files afresh and replaces damaged ones in the
    /// cache.
    pub fn pull(
        &self,
        spec: &ModelSpec,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Result<ModelFiles> {
        let verifier = Verifier { rehash: true, ..self.verifier(progress) };
        Resolver { store: self, spec, with_projector, verifier }.files()
    }

    /// Whether [`resolve`](Self::resolve) has nothing to fetch or convert. It uses no network.
    pub fn is_cached(&self, spec: &ModelSpec, with_projector: bool) -> Result<bool> {
        Resolver { store: self, spec, with_projector, verifier: self.verifier(&drop) }.is_cached()
    }

    /// Fails if `path` leads to a file in the cache whose contents have changed.
    pub fn check_if_cached(&self, path: &Path, progress: &dyn Fn(Progress)) -> Result<()> {
        let (Ok(path), Ok(models)) = (path.canonicalize(), self.models.canonicalize()) else {
            return Ok(());
        };
        for listing in CATALOGUE.iter().map(Entry::listing).chain(self.pinned_listings()) {
            if let Ok(inside) = path.strip_prefix(listing.folder_in(&models)) {
                let remote = listing.files.iter().find(|it| Path::new(&it.path) == inside).cloned();
                let file = Gguf { path: listing.folder_in(&self.models).join(inside), remote };
                file.refuse_if_damaged(self.verifier(progress), None)?;
            }
        }
        Ok(())
    }
}

struct Resolver<'a> {
    store: &'a Store,
    spec: &'a ModelSpec,
    with_projector: bool,
    verifier: Verifier<'a>,
}

impl<'a> Resolver<'a> {
    fn files(&self) -> Result<ModelFiles> {
        let (id, adapter) = (self.spec.id(), self.spec.adapter());
        let repository = match &self.spec.kind {
            Kind::Named(entry) => entry.repository,
            Kind::Repository(name) => name,
            Kind::Ollama { name, .. } => {
                let model = external::ollama_model(&self.store.others.ollama, name)?;
                return self.store.external_files(id, model, (self.with_projector, self.verifier));
            }
            Kind::File(path) => {
                self.store.check_if_cached(path, self.verifier.progress)?;
                local::check_gguf(path)?;
                let copy = self.store.copy_if_needed(path, self.verifier)?;
                return Ok(ModelFiles { copy, adapter, ..ModelFiles::new(id, path.clone()) });
            }
        };
        let Some(model) = self.external()? else {
            let snapshot = self.snapshot()?.map_or_else(|| self.pin(repository), Ok)?;
            let projector = snapshot.provide(&id, self.with_projector, self.verifier)?;
            let files = ModelFiles::new(id, snapshot.parts[0].path.clone());
            return Ok(ModelFiles { projector, adapter, ..files });
        };
        let missing = self.missing_projector(&model)?;
        let mut files = ModelFiles { adapter, ..ModelFiles::external(id, model) };
        if let Some(snapshot) = missing {
            files.projector = snapshot.provide(&files.id, self.with_projector, self.verifier)?;
        }
        Ok(files)
    }

    fn is_cached(&self) -> Result<bool> {
        let is_complete = |snapshot: Snapshot| snapshot.is_complete(self.with_projector);
        Ok(match (&self.spec.kind, self.external()?) {
            (Kind::File(_), _) => true,
            (Kind::Ollama { name, .. }, _) => {
                external::ollama_model(&self.store.others.ollama, name).map(|_| true)?
            }
            (_, Some(model)) => self.missing_projector(&model)?.is_none_or(is_complete),
            (_, None) => self.snapshot()?.is_some_and(is_complete),
        })
    }

    /// The verified GGUF files that another program has of a hub's model which the cache lacks.
    fn external(&self) -> Result<Option<ExternalModel>> {
        let Store { others, hub, .. } = self.store;
        // An error here comes again if no other program has the model either.
        Ok(match (&self.spec.kind, self.snapshot().unwrap_or_default()) {
            (_, Some(snapshot)) if snapshot.is_complete(false) => None,
            (Kind::Named(entry), Some(snapshot)) => {
                let folders = others.repository(entry.repository);
                let accept = |file: &ExternalFile| file.is_usable(self.verifier);
                external::pinned_model(&folders, &snapshot.source, accept, self.with_projector)
            }
            (Kind::Repository(name), _) => {
                let (folders, quant) = (others.repository(name), self.spec.quant.as_deref());
                let model = external::gguf_model(&folders, quant, || hub.list(name).ok())?;
                model.map(|model| self.verified(model)).transpose()?
            }
            _ => None,
        })
    }

    fn verified(&self, model: ExternalModel) -> Result<ExternalModel> {
        model.verified(self.with_projector, self.verifier)
    }

    /// Only the pinned projector of a named model that another program has without it.
    fn missing_projector(&self, model: &ExternalModel) -> Result<Option<Snapshot<'a>>> {
        let (Kind::Named(_), None) = (&self.spec.kind, &model.projector) else { return Ok(None) };
        Ok(self.snapshot()?.map(Snapshot::only_projector))
    }

    /// The model's place in the cache. `None` until a repository has been pinned.
    fn snapshot(&self) -> Result<Option<Snapshot<'a>>> {
        let of = |listing| Snapshot::new(self.store, listing, self.spec.quant.as_deref()).map(Some);
        let path = match &self.spec.kind {
            Kind::Named(entry) => return of(entry.listing()),
            Kind::Repository(name) => Some(self.store.listing_path(name)),
            _ => None,
        };
        let Some(path) = path.filter(|path| path.exists()) else { return Ok(None) };
        let (listing, path) = (Listing::from_json(&fs_err::read(&path)?), path.display());
        let damaged = || ModelError::Corrupt(format!("{path} is damaged: delete it and try again"));
        of(listing.ok_or_else(damaged)?).map_err(|error| {
            let advice = "To see files added since its first use, delete";
            ModelError::InvalidSpec(format!("{error}. {advice} {path}"))
        })
    }

    /// A repository stays at the revision of its first use, so that answers do not drift.
    fn pin(&self, repository: &str) -> Result<Snapshot<'a>> {
        let (store, quant) = (self.store, self.spec.quant.as_deref());
        let folders = store.others.repository(repository);
        let checkpoint = folders.iter().find(|folder| folder.has_checkpoint());
        let listing = match (checkpoint, quant.map_or(Ok(Quant::default()), str::parse)) {
            (Some(checkpoint), Ok(quant)) => {
                // Where the hub has a ready-made file beside the checkpoint, Q4_K_M means that file.
                let on_hub = (quant == Quant::Q4KM).then(|| store.hub.list(repository));
                let local = || checkpoint.listing(repository, store.verifier(&drop));
                on_hub.filter(Result::is_ok).unwrap_or_else(local)?
            }
            _ => store.hub.list(repository)?,
        };
        // A request that the repository cannot meet pins nothing.
        let snapshot = Snapshot::new(store, listing, quant)?;
        local::write_atomically(&store.listing_path(repository), &snapshot.listing.to_json())?;
        Ok(snapshot)
    }
}
