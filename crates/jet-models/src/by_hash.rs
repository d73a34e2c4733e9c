//! Finds the model that a profile or an output was made with.
//!
//! Its name is not enough: what other programs hold under a name changes without Jet.

use crate::external::ExternalModel;
use crate::progress::Progress;
use crate::spec::ModelSpec;
use crate::store::{ModelFiles, Store, sha256_of_copy};

impl Store {
    /// Searches other programs' folders for the model that answered as `id` from a file with this
    /// hash, which keeps that id. `None` if [`ModelSpec::name_of`] leads to it, or if none has it.
    pub fn find_by_hash(
        &self,
        id: &str,
        sha256: &str,
        with_projector: bool,
        progress: &dyn Fn(Progress),
    ) -> Option<ModelFiles> {
        let verifier = self.verifier(progress);
        let by_name = || {
            let spec = ModelSpec::parse(&ModelSpec::name_of(id, sha256)?).ok()?;
            self.is_cached(&spec, false).ok().filter(|&is_cached| is_cached)?;
            self.resolve(&spec, false, progress).and_then(|files| files.sha256(verifier)).ok()
        };
        if by_name().is_some_and(|found| found == sha256) {
            return None;
        }
        let is_wanted = |file: String| sha256 == sha256_of_copy(&file) || sha256 == file;
        let is_likely = |model: &ExternalModel| {
            let file = &model.parts[0];
            let known = file.claimed_sha256().or_else(|| verifier.recorded(&file.path));
            known.map_or_else(|| could_be_called(model, id), is_wanted)
        };
        let mut likely = self.others.gguf_models().into_iter().filter(is_likely);
        let model = likely.find(|it| verifier.sha256(&it.parts[0].path).is_ok_and(is_wanted))?;
        self.external_files(id.into(), model, (with_projector, verifier)).ok()
    }
}

/// By its repository or its file's name. Hashing every model on the machine would take minutes.
fn could_be_called(model: &ExternalModel, id: &str) -> bool {
    let repository = |name: &str| name.split(':').next().map(str::to_lowercase);
    repository(&model.name) == repository(id)
        || model.parts[0].path.file_stem().is_some_and(|stem| stem == id)
}
