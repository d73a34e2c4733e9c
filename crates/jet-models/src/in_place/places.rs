//! Where other programs keep their models.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::held::HeldModel;
use super::ollama_name::OllamaName;
use super::repository::{HeldRepository, gguf_models};
use super::{hub_cache, lm_studio, ollama};
use crate::error::Result;
use crate::hub::is_repository;

/// The folders of models that are used where they lie. The default has none.
#[derive(Clone, Debug, Default)]
pub struct OtherFolders {
    /// The user's and the service's.
    pub ollama: Vec<PathBuf>,
    pub hugging_face: Option<PathBuf>,
    pub lm_studio: Option<PathBuf>,
}

impl OtherFolders {
    /// Where each program would itself look.
    pub(crate) fn from_env() -> Self {
        Self {
            ollama: ollama::folders_from_env(),
            hugging_face: hub_cache::folder_from_env(),
            lm_studio: lm_studio::folder_from_env(),
        }
    }

    pub(crate) fn ollama_model(&self, name: &OllamaName) -> Result<HeldModel> {
        ollama::model(&self.ollama, name)
    }

    /// The folders of one repository, the best first. The hub ignores the case of names.
    pub(crate) fn repository(&self, name: &str) -> Vec<HeldRepository> {
        self.folders_of(&|held| held.eq_ignore_ascii_case(name))
    }

    /// The folders of each repository.
    pub(crate) fn repositories(&self) -> Vec<Vec<HeldRepository>> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for folder in self.folders_of(&is_repository) {
            by_name.entry(folder.name.to_lowercase()).or_default().push(folder);
        }
        by_name.into_values().collect()
    }

    pub(crate) fn gguf_models(&self) -> Vec<HeldModel> {
        let repositories = self.repositories();
        let of_repositories = repositories.iter().flat_map(|folders| gguf_models(folders));
        of_repositories.chain(ollama::models(&self.ollama)).collect()
    }

    fn folders_of(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<HeldRepository> {
        let cached = self.hugging_face.iter().flat_map(|it| hub_cache::repositories(it, is_wanted));
        let others = self.lm_studio.iter().flat_map(|it| lm_studio::repositories(it, is_wanted));
        cached.chain(others).collect()
    }
}
