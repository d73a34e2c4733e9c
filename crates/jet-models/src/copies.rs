//! The cache's copies of Ollama's own files, in the layout that llama.cpp reads.
//!
//! A model's hash comes from that of Ollama's file, so a copy can be deleted and made again.

use std::path::{Path, PathBuf};

use crate::error::{ModelError, Result};
use crate::external::{ExternalModel, NeededCopy, copy_needed};
use crate::partial::PartialFile;
use crate::snapshot::Gguf;
use crate::store::{ModelFiles, Store};
use crate::verifier::Verifier;
use crate::writing::{require_space, with_lock};

/// Part of a copy's name. Raise it when copies come out otherwise.
const VERSION: u32 = 1;

impl Store {
    /// The files of another program's model. One that cannot work is refused before it is hashed.
    pub(crate) fn external_files(
        &self,
        id: String,
        model: ExternalModel,
        (with_projector, verifier): (bool, Verifier),
    ) -> Result<ModelFiles> {
        let copy = model.copy_needed();
        let copy =
            copy.map_err(|cause| ModelError::Unusable { name: model.name.clone(), cause })?;
        if with_projector && model.projector.is_none() {
            copy.iter().flat_map(|it| &it.for_images).for_each(|it| tracing::warn!("{it}"));
        }
        let files = ModelFiles::external(id, model.verified(with_projector, verifier)?);
        let copy = copy.map_or(Ok(None), |it| self.copy(&files.model, &it, verifier))?;
        Ok(ModelFiles { copy, ..files })
    }

    /// For a file that was given by its path. If no copy would do, llama.cpp says why.
    pub(crate) fn copy_if_needed(
        &self,
        path: &Path,
        verifier: Verifier,
    ) -> Result<Option<PathBuf>> {
        let copy = copy_needed("", path).unwrap_or_default();
        copy.map_or(Ok(None), |it| self.copy(path, &it, verifier))
    }

    fn copy(
        &self,
        source: &Path,
        needed: &NeededCopy,
        verifier: Verifier,
    ) -> Result<Option<PathBuf>> {
        let hash = Verifier { rehash: false, ..verifier }.sha256(source)?;
        if self.never_copied.as_ref() == Some(&hash) {
            return Ok(None);
        }
        let path = self.copies.join(format!("{hash}-{VERSION}.gguf"));
        let file = Gguf { path, remote: None };
        let is_whole =
            || Ok::<_, ModelError>(file.is_present() && file.has_its_hash(verifier)? == Some(true));
        if !is_whole()? {
            with_lock(&self.copies, "copy of one of Ollama's models", || {
                if is_whole()? {
                    return Ok(());
                }
                // Making it again needs no network, so a damaged one is simply replaced.
                drop(fs_err::remove_file(&file.path));
                let copy = needed.adjusted();
                require_space(&self.copies, [(file.path.clone(), copy.bytes())])?;
                let checking = verifier.reporter("Checking the start of", &file.path);
                let mut out = PartialFile::open(&file.path, &checking)?;
                let progress = verifier.reporter("Converting Ollama's", source);
                let written = copy.write(source, (out.length, &mut out), &progress);
                written.map_err(ModelError::io("copy", source))?;
                out.finish(&file.path).and_then(|()| file.record_hash(verifier))
            })?;
        }
        Ok(Some(file.path))
    }
}
