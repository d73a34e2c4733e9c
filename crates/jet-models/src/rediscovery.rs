//! Finds the model that a profile or an output was made with.
//!
//! Its name is not enough: what other programs hold under a name changes without Jet.

use std::path::Path;

use crate::Progress;
use crate::digest::Digest;
use crate::hashes::Reading;
use crate::in_place::HeldModel;
use crate::spec::ModelSpec;
use crate::store::{ModelFiles, Store, notable};

impl Store {
    /// Searches other programs' folders for the model that answered as `id` from a file with this
    /// hash, which keeps that id. `None` if [`ModelSpec::name_of`] leads to it, or if none has it.
    pub fn rediscover(
        &self,
        id: &str,
        sha256: &str,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Option<ModelFiles> {
        let (hashes, progress) = (self.hashes(), notable(progress));
        let digest = Digest::Sha256(sha256.into());
        let has_hash = |path: &Path| {
            hashes.confirm(path, &digest, Reading::IfChanged, &progress).unwrap_or(false)
        };
        let is_right = |spec: &ModelSpec| {
            let is_it = |files: ModelFiles| match files.adapter {
                Some(_) => self.sha256_of_model(&files).is_ok_and(|found| found == sha256),
                None => has_hash(&files.model),
            };
            self.is_cached(spec, false).unwrap_or(false)
                && self.resolve(spec, false, &progress).is_ok_and(is_it)
        };
        let name = ModelSpec::name_of(id, sha256);
        if name.and_then(|name| ModelSpec::parse(&name).ok()).as_ref().is_some_and(is_right) {
            return None;
        }
        let is_likely = |model: &HeldModel| {
            let noted = || Some(hashes.noted(&model.first.path)? == sha256);
            model.first.claims(sha256).or_else(noted).unwrap_or_else(|| could_be_called(model, id))
        };
        let mut likely = self.others.gguf_models().into_iter().filter(is_likely);
        let model = likely.find(|model| has_hash(&model.first.path))?;
        let model = model.verified(with_projector, &hashes, Reading::IfChanged, &progress).ok()?;
        Some(ModelFiles::held(id.into(), model))
    }
}

/// By its repository or its file's name. Hashing every model on the machine would take minutes.
fn could_be_called(model: &HeldModel, id: &str) -> bool {
    let repository = |name: &str| name.split(':').next().map(str::to_lowercase);
    repository(&model.name) == repository(id)
        || model.first.path.file_stem().is_some_and(|stem| stem == id)
}
