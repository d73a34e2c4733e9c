//! The cache of Hugging Face's libraries.
//!
//! `models--OWNER--REPO/snapshots/REVISION` has a link for each file, which is made once the
//! download is whole and leads to `blobs/HASH`. Without links, it has the files themselves.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use super::held::Program;
use super::repository::HeldRepository;
use crate::digest::{Digest, is_hex};
use crate::environment;
use crate::error::Result;
use crate::hub::{Listing, RemoteFile};
use crate::import::{self, Documents};
use crate::local::{children, files_under, name_of, read_json};
use crate::selection;

/// As in `refs/pr/1`.
const DEEPEST_REF: usize = 4;

pub(super) fn folder_from_env() -> Option<PathBuf> {
    environment::path("HF_HUB_CACHE")
        .or_else(|| environment::path("HUGGINGFACE_HUB_CACHE"))
        .or_else(|| environment::in_hugging_face_home("hub"))
}

pub(super) fn repositories(cache: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Vec<HeldRepository> {
    let mut found = Vec::new();
    for folder in children(cache) {
        let name = name_of(&folder).strip_prefix("models--").map(|it| it.replacen("--", "/", 1));
        if let Some(name) = name.filter(|name| is_wanted(name)) {
            let read =
                |snapshot| HeldRepository::read(Program::HuggingFace, &name, snapshot, digest);
            found.extend(snapshots(&folder).into_iter().map(read));
        }
    }
    found
}

/// That of the main branch, then the newest first. Another branch may hold another model.
fn snapshots(repository: &Path) -> Vec<PathBuf> {
    let refs = repository.join("refs");
    let revision = |name: &str| Some(fs::read_to_string(refs.join(name)).ok()?.trim().to_owned());
    let main = revision("main");
    let named: Vec<_> =
        files_under(&refs, DEEPEST_REF).iter().filter_map(|it| revision(it)).collect();
    let is_main = |path: &Path| main.as_deref() == Some(name_of(path));
    let mut snapshots = children(&repository.join("snapshots"));
    snapshots.retain(|path| is_hex(name_of(path), 40));
    snapshots.retain(|path| is_main(path) || !named.iter().any(|it| it == name_of(path)));
    let time = |path: &Path| path.metadata().and_then(|about| about.modified()).ok();
    snapshots.sort_by_cached_key(|path| Reverse((is_main(path), time(path))));
    snapshots
}

/// Only the first link counts: a blob may itself lead to a shared file with a hash of another kind.
fn digest(file: &Path) -> Option<Digest> {
    let blob = fs::read_link(file).ok()?;
    match name_of(&blob) {
        hash if is_hex(hash, 64) => Some(Digest::Sha256(hash.into())),
        hash if is_hex(hash, 40) => Some(Digest::GitBlob(hash.into())),
        _ => None,
    }
}

/// What the hub would list for converting a snapshot that has a whole checkpoint. `sha256` is asked
/// for the files that have no hash on record.
pub(crate) fn checkpoint_listing(
    snapshot: &HeldRepository,
    repository: &str,
    sha256: impl Fn(&Path) -> Result<String>,
) -> Result<Listing> {
    let paths = selection::weights(snapshot.paths()).into_iter().chain(Documents::NAMES);
    let files = paths.filter_map(|path| snapshot.files.get_key_value(path)).map(|(path, file)| {
        let digest =
            file.digest.clone().map_or_else(|| sha256(&file.path).map(Digest::Sha256), Ok)?;
        Ok(RemoteFile { path: path.clone(), bytes: file.bytes, digest })
    });
    Ok(Listing::new(repository, name_of(&snapshot.folder), files.collect::<Result<_>>()?))
}

impl HeldRepository {
    /// Whether it has all that a conversion reads. People often download only some files, and a
    /// model that was converted without its chat template would answer badly for ever.
    pub fn has_checkpoint(&self) -> bool {
        let holds = |name: &str| self.files.contains_key(name);
        let json = |name: &str| read_json(&self.folder.join(name));
        let sets = |name: &str, key: &str| !json(name)[key].is_null();
        let is_settled = |name| holds(name) || self.is_known_to_lack(name);
        self.program == Program::HuggingFace
            && selection::are_all_shards(&selection::weights(self.paths()))
            && import::knows_architecture(&json(Documents::CONFIG))
            && holds(Documents::TOKENIZER)
            && is_settled(Documents::TOKENIZER_CONFIG)
            && (is_settled(Documents::CHAT_TEMPLATE)
                || sets(Documents::TOKENIZER_CONFIG, "chat_template"))
            && (!sets(Documents::CONFIG, "vision_config")
                || holds(Documents::PREPROCESSOR_CONFIG)
                || sets(Documents::PROCESSOR_CONFIG, "image_processor"))
    }

    /// The cache marks a file that the hub did not have, and keeps the hub's list of a revision.
    fn is_known_to_lack(&self, name: &str) -> bool {
        let Some(repository) = self.folder.ancestors().nth(2) else { return false };
        let revision = name_of(&self.folder);
        let tree = || read_json(&repository.join("trees").join(format!("{revision}.json")));
        repository.join(".no_exist").join(revision).join(name).exists()
            || tree()["files"].as_object().is_some_and(|files| !files.contains_key(name))
    }
}
