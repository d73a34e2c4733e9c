//! A model or a file in another program's folder.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::Progress;
use crate::digest::Digest;
use crate::error::{ModelError, Result};
use crate::hashes::{Hashes, Reading};

/// A program whose models Jet uses where they lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Ollama,
    HuggingFace,
    LmStudio,
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Ollama => "Ollama",
            Self::HuggingFace => "the Hugging Face cache",
            Self::LmStudio => "LM Studio",
        })
    }
}

#[derive(Clone)]
pub(crate) struct HeldFile {
    pub program: Program,
    pub path: PathBuf,
    pub bytes: u64,
    /// What it should hash to, where that is on record.
    pub digest: Option<Digest>,
}

impl HeldFile {
    /// Without reading it. `None` if no such hash is on record.
    pub fn claims(&self, sha256: &str) -> Option<bool> {
        match &self.digest {
            Some(Digest::Sha256(claimed)) => Some(claimed == sha256),
            _ => None,
        }
    }

    /// Fails unless it has the hash on record.
    pub fn verify(
        &self,
        hashes: &Hashes,
        reading: Reading,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        match &self.digest {
            Some(digest) if !hashes.confirm(&self.path, digest, reading, progress)? => {
                Err(ModelError::Corrupt(format!(
                    "{} does not have the hash that it should. Jet changes nothing in {}: delete \
                     the model there and download it again",
                    self.path.display(),
                    self.program
                )))
            }
            _ => Ok(()),
        }
    }

    /// As `verify`, for a file that the hub can replace.
    pub fn passes(&self, hashes: &Hashes, reading: Reading, progress: &dyn Fn(Progress)) -> bool {
        let outcome = self.verify(hashes, reading, progress);
        if outcome.is_err() {
            tracing::warn!(
                "not using {}, which is unreadable or not the hub's file",
                self.path.display()
            );
        }
        outcome.is_ok()
    }
}

/// A whole GGUF model.
pub(crate) struct HeldModel {
    /// What `ModelSpec::parse` takes for it.
    pub name: String,
    /// The model's file, or the first part of a split one.
    pub first: HeldFile,
    pub later_parts: Vec<HeldFile>,
    pub projector: Option<HeldFile>,
}

impl HeldModel {
    pub fn parts(&self) -> impl Iterator<Item = &HeldFile> {
        std::iter::once(&self.first).chain(&self.later_parts)
    }

    /// Drops a projector that is not wanted, and verifies the rest.
    pub fn verified(
        mut self,
        with_projector: bool,
        hashes: &Hashes,
        reading: Reading,
        progress: &dyn Fn(Progress),
    ) -> Result<Self> {
        self.projector.take_if(|_| !with_projector);
        for file in self.parts().chain(&self.projector) {
            file.verify(hashes, reading, progress)?;
        }
        Ok(self)
    }
}
