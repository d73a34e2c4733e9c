//! A model or a file in another program's folder.

use std::path::PathBuf;

use serde::Serialize;

use super::{NeededCopy, copy_needed};
use crate::error::{ModelError, Result};
use crate::verifier::{Digest, Verifier};

/// A program whose models Jet uses where they lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Ollama,
    #[strum(to_string = "the Hugging Face cache")]
    HuggingFace,
    #[strum(to_string = "LM Studio")]
    LmStudio,
}

#[derive(Clone)]
pub(crate) struct ExternalFile {
    pub program: Program,
    pub path: PathBuf,
    pub bytes: u64,
    /// What it should hash to, where that is on record.
    pub digest: Option<Digest>,
}

impl ExternalFile {
    /// Without reading it. `None` if no such hash is on record.
    pub fn claimed_sha256(&self) -> Option<String> {
        let Some(Digest::Sha256(claimed)) = &self.digest else { return None };
        Some(claimed.clone())
    }

    /// Fails unless it has the hash on record.
    fn verify(&self, verifier: Verifier) -> Result<()> {
        let Self { program, path, digest: Some(digest), .. } = self else { return Ok(()) };
        verifier.matches(path, digest)?.then_some(()).ok_or_else(|| {
            ModelError::Corrupt(format!(
                "{} does not have the hash that it should. Jet changes nothing in {program}: \
                 delete the model there and download it again",
                path.display(),
            ))
        })
    }

    /// As `verify`, for a file that the hub can replace.
    pub fn is_usable(&self, verifier: Verifier) -> bool {
        let path = self.path.display();
        let warn = || tracing::warn!("not using {path}, which is unreadable or not the hub's file");
        self.verify(verifier).inspect_err(|_| warn()).is_ok()
    }
}

/// A whole GGUF model.
pub(crate) struct ExternalModel {
    /// What `ModelSpec::parse` takes for it.
    pub name: String,
    /// The model's one file, or the parts of a split one.
    pub parts: Vec<ExternalFile>,
    pub projector: Option<ExternalFile>,
}

impl ExternalModel {
    /// The copy that llama.cpp needs, if it is one of Ollama's own files; or why none would do.
    pub fn copy_needed(&self) -> std::result::Result<Option<NeededCopy>, String> {
        match &self.parts[0] {
            ExternalFile { program: Program::Ollama, path, .. } => copy_needed(&self.name, path),
            _ => Ok(None),
        }
    }

    /// Drops a projector that is not wanted, and verifies the rest.
    pub fn verified(mut self, with_projector: bool, verifier: Verifier) -> Result<Self> {
        self.projector.take_if(|_| !with_projector);
        self.parts.iter().chain(&self.projector).try_for_each(|file| file.verify(verifier))?;
        Ok(self)
    }
}
