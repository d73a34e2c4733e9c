//! What other programs hold of a hub repository, and the GGUF models among that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::held::{HeldFile, HeldModel, Program};
use crate::digest::Digest;
use crate::error::Result;
use crate::hub::{Listing, RemoteFile};
use crate::local::{files_under, size_of_file};
use crate::recipe::Recipe;
use crate::selection::{self, Build};

/// Repositories put each precision in a folder at most. The limit also ends a loop of links.
const DEEPEST_FILE: usize = 4;

/// One folder with some of a repository's files.
pub(crate) struct HeldRepository {
    pub program: Program,
    pub name: String,
    pub folder: PathBuf,
    /// By their paths in the repository.
    pub(super) files: BTreeMap<String, HeldFile>,
}

impl HeldRepository {
    pub(super) fn read(
        program: Program,
        name: &str,
        folder: PathBuf,
        digest_of: fn(&Path) -> Option<Digest>,
    ) -> Self {
        let files = files_under(&folder, DEEPEST_FILE).into_iter().filter_map(|inside| {
            let path = inside.split('/').fold(folder.clone(), |path, name| path.join(name));
            let bytes = size_of_file(&path).filter(|&bytes| bytes > 0)?;
            Some((inside, HeldFile { program, digest: digest_of(&path), path, bytes }))
        });
        Self { program, name: name.into(), files: files.collect(), folder }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The file that looks like the hub's, with the hash that it must then be found to have.
    pub fn lookalike(&self, wanted: &RemoteFile) -> Option<HeldFile> {
        let file = self.files.get(&wanted.path).filter(|file| file.bytes == wanted.bytes)?;
        match &wanted.digest {
            Digest::Sha256(hash) if file.claims(hash) == Some(false) => None,
            digest => Some(HeldFile { digest: Some(digest.clone()), ..file.clone() }),
        }
    }

    fn projector(&self) -> Option<HeldFile> {
        self.files.get(&selection::pick_projector(self.paths())?).cloned()
    }
}

/// The model that `quant` picks from the folders of one repository, if any fits. The folders may
/// hold only a draft, so a file that could be one counts unless `hub_files` show it to be.
pub(crate) fn gguf_model(
    folders: &[HeldRepository],
    quant: Option<&str>,
    hub_files: impl FnOnce() -> Option<Listing>,
) -> Result<Option<HeldModel>> {
    let (builds, homes) = whole_builds(folders);
    if selection::fitting(&builds, quant).is_empty() {
        return Ok(None);
    }
    let build = selection::pick_model(&folders[0].name, &builds, quant)?;
    if let Some(listing) = build.may_be_draft().then(hub_files).flatten() {
        let on_hub = selection::models(listing.paths());
        if selection::without_likely_drafts(&on_hub, quant).len() < on_hub.len() {
            return Ok(None);
        }
    }
    Ok(assemble(build, homes[&build.stem], folders))
}

/// Every model in the folders of one repository.
pub(super) fn gguf_models(folders: &[HeldRepository]) -> Vec<HeldModel> {
    let (builds, homes) = whole_builds(folders);
    let builds = selection::without_likely_drafts(&builds, None);
    builds.iter().filter_map(|build| assemble(build, homes[&build.stem], folders)).collect()
}

/// Exactly the files that a recipe would download, of those that `accept` takes.
pub(crate) fn pinned_model(
    folders: &[HeldRepository],
    name: &str,
    recipe: &Recipe,
    accept: impl Fn(&HeldFile) -> bool,
    with_projector: bool,
) -> Option<HeldModel> {
    let Recipe::Download { parts, projector } = recipe else { return None };
    let find = |folder: &HeldRepository, wanted| folder.lookalike(wanted).filter(&accept);
    // llama.cpp looks for the later parts beside the first.
    let all_parts =
        |folder| parts.iter().map(|part| find(folder, part)).collect::<Option<Vec<_>>>();
    let mut parts = folders.iter().find_map(all_parts)?.into_iter();
    let projector = projector.as_ref().filter(|_| with_projector);
    Some(HeldModel {
        name: name.into(),
        first: parts.next()?,
        later_parts: parts.collect(),
        projector: projector.and_then(|it| folders.iter().find_map(|folder| find(folder, it))),
    })
}

/// The models that lack no part, and by their stems the first folder that holds each.
fn whole_builds(folders: &[HeldRepository]) -> (Vec<Build>, BTreeMap<String, &HeldRepository>) {
    let (mut builds, mut homes) = (Vec::new(), BTreeMap::new());
    for folder in folders {
        for build in selection::models(folder.paths()) {
            if build.is_whole() && !homes.contains_key(&build.stem) {
                homes.insert(build.stem.clone(), folder);
                builds.push(build);
            }
        }
    }
    (builds, homes)
}

fn assemble(build: &Build, home: &HeldRepository, folders: &[HeldRepository]) -> Option<HeldModel> {
    let mut parts = build.parts.iter().filter_map(|path| home.files.get(path)).cloned();
    Some(HeldModel {
        name: format!("{}:{}", home.name, build.stem),
        first: parts.next()?,
        later_parts: parts.collect(),
        projector: home.projector().or_else(|| folders.iter().find_map(HeldRepository::projector)),
    })
}
