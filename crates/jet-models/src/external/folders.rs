//! Where other programs keep their models.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::model::{ExternalModel, Program};
use super::repository::{ExternalRepository, gguf_models};
use super::{hub_cache, ollama};
use crate::environment::{self, in_home};
use crate::hub::is_repository;
use crate::local::{read_json, walk};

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
            hugging_face: environment::path("HF_HUB_CACHE")
                .or_else(|| environment::path("HUGGINGFACE_HUB_CACHE"))
                .or_else(|| environment::in_hugging_face_home("hub")),
            lm_studio: lm_studio_folder(),
        }
    }

    /// The folders of one repository, the best first. The hub ignores the case of names.
    pub(crate) fn repository(&self, name: &str) -> Vec<ExternalRepository> {
        self.folders_of(&|held| held.eq_ignore_ascii_case(name))
    }

    /// The folders of each repository.
    pub(crate) fn repositories(&self) -> Vec<Vec<ExternalRepository>> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for folder in self.folders_of(&is_repository) {
            by_name.entry(folder.name.to_lowercase()).or_default().push(folder);
        }
        by_name.into_values().collect()
    }

    pub(crate) fn gguf_models(&self) -> Vec<ExternalModel> {
        let repositories = self.repositories();
        let of_repositories = repositories.iter().flat_map(|folders| gguf_models(folders));
        of_repositories.chain(ollama::models(&self.ollama)).collect()
    }

    fn folders_of(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<ExternalRepository> {
        let mut found = Vec::new();
        for (folder, name) in self.hugging_face.iter().flat_map(|cache| walk(cache, 1)) {
            let name = name.strip_prefix("models--").map(|name| name.replacen("--", "/", 1));
            if let Some(name) = name.filter(|name| is_wanted(name)) {
                found.extend(hub_cache::snapshots(&folder, &name));
            }
        }
        let of_lm_studio = self.lm_studio.iter().flat_map(|models| walk(models, 2));
        for (folder, name) in of_lm_studio.filter(|(_, name)| is_wanted(name)) {
            found.push(ExternalRepository::read(Program::LmStudio, &name, folder, |_| None));
        }
        found
    }
}

/// Its models lie at `OWNER/REPO/FILE` and have no hashes on record. An unfinished download ends in
/// `.part`, so it is no GGUF file by its name.
fn lm_studio_folder() -> Option<PathBuf> {
    let pointed_to = || {
        let pointer = std::fs::read_to_string(in_home(".lmstudio-home-pointer")?).ok()?;
        Some(PathBuf::from(pointer.trim())).filter(|path| path.is_absolute())
    };
    let home = environment::path("LMSTUDIO_HOME")
        .or_else(pointed_to)
        .or_else(|| in_home(".cache/lm-studio").filter(|former| former.is_dir()))
        .or_else(|| in_home(".lmstudio"))?;
    let settings = read_json(&home.join("settings.json"));
    let moved = settings["downloadsFolder"].as_str().map(PathBuf::from);
    Some(moved.filter(|path| path.is_absolute()).unwrap_or_else(|| home.join("models")))
}
