//! The cache of Hugging Face's libraries.
//!
//! `models--OWNER--REPO/snapshots/REVISION` has a link for each file, which is made once the
//! download is whole and leads to `blobs/HASH`. Without links, it has the files themselves.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use super::model::Program;
use super::repository::ExternalRepository;
use crate::error::Result;
use crate::hub::{Listing, RemoteFile};
use crate::import::{self, documents};
use crate::local::{name_of, read_json, walk};
use crate::selection;
use crate::verifier::{Digest, Verifier, is_hex};

/// As in `refs/pr/1`.
const DEEPEST_REF: usize = 4;

/// That of the main branch, then the newest first. Another branch may hold another model.
pub(super) fn snapshots(repository: &Path, name: &str) -> impl Iterator<Item = ExternalRepository> {
    let refs = repository.join("refs");
    let revision = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
    let main = revision(refs.join("main"));
    let named: Vec<_> = walk(&refs, DEEPEST_REF).filter_map(|(path, _)| revision(path)).collect();
    let is_main = |revision: &String| main.as_ref() == Some(revision);
    let mut found: Vec<_> = walk(&repository.join("snapshots"), 1).collect();
    found.retain(|(_, it)| is_hex(it, 40) && (is_main(it) || !named.contains(it)));
    let time = |path: &Path| path.metadata().and_then(|about| about.modified()).ok();
    found.sort_by_cached_key(|(path, revision)| Reverse((is_main(revision), time(path))));
    found.into_iter().map(|it| ExternalRepository::read(Program::HuggingFace, name, it.0, digest))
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

impl ExternalRepository {
    /// What the hub would list for converting a snapshot that has a whole checkpoint.
    pub fn listing(&self, repository: &str, verifier: Verifier) -> Result<Listing> {
        let paths = selection::weights(self.paths()).into_iter().chain(documents::ALL);
        let files = paths.filter_map(|path| self.files.get_key_value(path)).map(|(path, file)| {
            let hashed = || verifier.sha256(&file.path).map(Digest::Sha256);
            let digest = file.digest.clone().map_or_else(hashed, Ok)?;
            Ok(RemoteFile { path: path.clone(), bytes: file.bytes, digest })
        });
        Ok(Listing::new(repository, name_of(&self.folder), files.collect::<Result<_>>()?))
    }

    /// Whether it has all that a conversion reads. People often download only some files, and a
    /// model that was converted without its chat template would answer badly for ever.
    pub fn has_checkpoint(&self) -> bool {
        let holds = |name: &str| self.files.contains_key(name);
        let json = |name: &str| read_json(&self.folder.join(name));
        let sets = |name: &str, key: &str| !json(name)[key].is_null();
        let is_settled = |name| holds(name) || self.is_known_to_lack(name);
        self.program == Program::HuggingFace
            && selection::are_all_shards(&selection::weights(self.paths()))
            && import::knows_architecture(&json(documents::CONFIG))
            && holds(documents::TOKENIZER)
            && is_settled(documents::TOKENIZER_CONFIG)
            && (is_settled(documents::CHAT_TEMPLATE)
                || sets(documents::TOKENIZER_CONFIG, "chat_template"))
            && (!sets(documents::CONFIG, "vision_config")
                || holds(documents::PREPROCESSOR_CONFIG)
                || sets(documents::PROCESSOR_CONFIG, "image_processor"))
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
