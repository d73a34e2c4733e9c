//! What other programs hold of a hub repository, and the GGUF models among that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::model::{ExternalFile, ExternalModel, Program};
use crate::error::Result;
use crate::hub::{Listing, RemoteFile};
use crate::local::{size_of_file, walk};
use crate::selection::{self, Variant};
use crate::source::Source;
use crate::verifier::Digest;

/// Repositories put each precision in a folder at most.
const DEEPEST_FILE: usize = 4;

/// One folder with some of a repository's files.
pub(crate) struct ExternalRepository {
    pub program: Program,
    pub name: String,
    pub folder: PathBuf,
    /// By their paths in the repository.
    pub(super) files: BTreeMap<String, ExternalFile>,
}

impl ExternalRepository {
    pub(super) fn read(
        program: Program,
        name: &str,
        folder: PathBuf,
        digest_of: fn(&Path) -> Option<Digest>,
    ) -> Self {
        let files = walk(&folder, DEEPEST_FILE).filter_map(|(path, inside)| {
            let bytes = size_of_file(&path).filter(|&bytes| bytes > 0)?;
            Some((inside, ExternalFile { program, digest: digest_of(&path), path, bytes }))
        });
        Self { program, name: name.into(), files: files.collect(), folder }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The file that looks like the hub's, with the hash that it must then be found to have.
    pub fn candidate(&self, wanted: &RemoteFile) -> Option<ExternalFile> {
        let file = self.files.get(&wanted.path).filter(|file| file.bytes == wanted.bytes)?;
        match &wanted.digest {
            Digest::Sha256(hash) if file.claimed_sha256().is_some_and(|it| it != *hash) => None,
            digest => Some(ExternalFile { digest: Some(digest.clone()), ..file.clone() }),
        }
    }

    fn projector(&self) -> Option<ExternalFile> {
        self.files.get(&selection::pick_projector(self.paths())?).cloned()
    }
}

/// The model that `quant` picks from the folders of one repository, if any fits. The folders may
/// hold only a draft, so a file that could be one counts unless `hub_files` show it to be.
pub(crate) fn gguf_model(
    folders: &[ExternalRepository],
    quant: Option<&str>,
    hub_files: impl FnOnce() -> Option<Listing>,
) -> Result<Option<ExternalModel>> {
    let (variants, mut models) = whole_models(folders);
    if selection::fitting(&variants, quant).is_empty() {
        return Ok(None);
    }
    let variant = selection::pick_model(&folders[0].name, &variants, quant)?;
    if let Some(listing) = variant.may_be_draft().then(hub_files).flatten() {
        let on_hub = selection::models(listing.paths());
        if selection::without_likely_drafts(&on_hub, quant).len() < on_hub.len() {
            return Ok(None);
        }
    }
    Ok(models.remove(&variant.stem))
}

/// Every model in the folders of one repository.
pub(super) fn gguf_models(folders: &[ExternalRepository]) -> Vec<ExternalModel> {
    let (variants, mut models) = whole_models(folders);
    let variants = selection::without_likely_drafts(&variants, None);
    variants.iter().filter_map(|variant| models.remove(&variant.stem)).collect()
}

/// Exactly the files that would be downloaded, of those that `accept` takes.
pub(crate) fn pinned_model(
    folders: &[ExternalRepository],
    source: &Source,
    accept: impl Fn(&ExternalFile) -> bool,
    with_projector: bool,
) -> Option<ExternalModel> {
    let Source::Download { parts, projector } = source else { return None };
    let find = |folder: &ExternalRepository, wanted| folder.candidate(wanted).filter(&accept);
    // llama.cpp looks for the later parts beside the first.
    let parts = folders.iter().find_map(|it| parts.iter().map(|part| find(it, part)).collect())?;
    let projector = projector.as_ref().filter(|_| with_projector);
    let projector = projector.and_then(|it| folders.iter().find_map(|folder| find(folder, it)));
    Some(ExternalModel { name: folders[0].name.clone(), parts, projector })
}

/// The variants that lack no part, and by their stems their files in the first folder that has each.
fn whole_models(folders: &[ExternalRepository]) -> (Vec<Variant>, BTreeMap<String, ExternalModel>) {
    let (mut variants, mut models) = (Vec::new(), BTreeMap::new());
    for folder in folders {
        let projector = [folder].into_iter().chain(folders).find_map(ExternalRepository::projector);
        for variant in selection::models(folder.paths()) {
            if variant.is_whole() && !models.contains_key(&variant.stem) {
                let name = format!("{}:{}", folder.name, variant.stem);
                let parts = variant.parts.iter().map(|path| folder.files[path].clone()).collect();
                let model = ExternalModel { name, parts, projector: projector.clone() };
                models.insert(variant.stem.clone(), model);
                variants.push(variant);
            }
        }
    }
    (variants, models)
}
