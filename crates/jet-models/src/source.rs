//! Decides which files of a repository make the model that was asked for.

use crate::error::{ModelError, Result};
use crate::hub::{Listing, RemoteFile};
use crate::import::Quant;
use crate::selection;

pub(crate) enum Source {
    Download { parts: Vec<RemoteFile>, projector: Option<RemoteFile> },
    Convert { weights: Vec<RemoteFile>, quant: Quant },
}

impl Source {
    pub fn new(listing: &Listing, quant: Option<&str>) -> Result<Self> {
        let file = |path: &str| listing.file(path).cloned();
        let models = selection::models(listing.paths());
        if !models.is_empty() {
            let model = selection::pick_model(&listing.repository, &models, quant)?;
            return Ok(Self::Download {
                parts: model.parts.iter().filter_map(|path| file(path)).collect(),
                projector: selection::pick_projector(listing.paths()).and_then(|path| file(&path)),
            });
        }
        let weights: Vec<_> =
            selection::weights(listing.paths()).into_iter().filter_map(file).collect();
        if weights.is_empty() && selection::has_draft(listing.paths()) {
            return Err(ModelError::InvalidSpec(format!(
                "{} has only draft models, which cannot run alone. Name the repository of the \
                 model that they draft for",
                listing.repository
            )));
        }
        if weights.is_empty() {
            let reason = format!("{} has neither GGUF nor safetensors weights", listing.repository);
            return Err(ModelError::Unsupported(reason));
        }
        Ok(Self::Convert { weights, quant: quant.map_or(Ok(Quant::default()), str::parse)? })
    }

    /// The bytes to fetch for the model, without small files and a ready-made projector.
    pub fn download_bytes(&self) -> u64 {
        let (Self::Download { parts: files, .. } | Self::Convert { weights: files, .. }) = self;
        files.iter().fold(0, |sum, file| sum.saturating_add(file.bytes))
    }
}
