//! The files of a repository at one revision.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Failure, Hub, header, refused, with_retries};
use crate::error::Result;
use crate::verifier::{Digest, is_hex};

const FORMAT_VERSION: u32 = 1;
const MAX_PAGES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listing {
    format_version: u32,
    pub repository: String,
    pub revision: String,
    pub files: Vec<RemoteFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RemoteFile {
    pub path: String,
    pub bytes: u64,
    #[serde(flatten)]
    pub digest: Digest,
}

impl Listing {
    pub fn new(repository: &str, revision: &str, files: Vec<RemoteFile>) -> Self {
        let (repository, revision) = (repository.into(), revision.into());
        Self { format_version: FORMAT_VERSION, repository, revision, files }
    }

    pub fn from_json(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|it: &Self| it.format_version == FORMAT_VERSION)
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("a listing holds only strings and numbers")
    }

    /// The repository's name without its owner.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// Where this revision's files lie in the cache's folder of models.
    pub fn folder_in(&self, models: &Path) -> PathBuf {
        models.join(&self.repository).join(&self.revision)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    pub fn file(&self, path: &str) -> Option<&RemoteFile> {
        self.files.iter().find(|file| file.path == path)
    }
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct TreeEntry {
    r#type: String,
    path: String,
    #[serde(default)]
    size: u64,
    oid: String,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    oid: String,
}

impl Hub {
    /// Lists the current revision of the repository's main branch.
    pub fn list(&self, repository: &str) -> Result<Listing> {
        self.require_online(repository)?;
        let api = format!("{}/api/models/{repository}", self.endpoint);
        let (Revision { sha }, _) = self.get_page(&format!("{api}/revision/main"))?;
        if !is_hex(&sha, 40) {
            return Err(refused(&api, "the hub named no valid revision"));
        }
        let mut files = Vec::new();
        let mut url = format!("{api}/tree/{sha}?recursive=true");
        for _ in 0..MAX_PAGES {
            let (entries, next): (Vec<TreeEntry>, _) = self.get_page(&url)?;
            for entry in entries.into_iter().filter(|e| e.r#type == "file" && is_plain(&e.path)) {
                let digest = match entry.lfs {
                    None => Digest::GitBlob(entry.oid),
                    Some(large) if is_hex(&large.oid, 64) => Digest::Sha256(large.oid),
                    Some(_) => {
                        let reason = "the hub hides its hashes, as it does for a gated repository: \
                                      ask for access there and set HF_TOKEN";
                        return Err(refused(repository, reason));
                    }
                };
                files.push(RemoteFile { path: entry.path, bytes: entry.size, digest });
            }
            match next {
                Some(next) => url = next,
                None => return Ok(Listing::new(repository, &sha, files)),
            }
        }
        Err(refused(repository, "it has too many files to be a model"))
    }

    /// A JSON answer, and the address of the next page if there is one.
    fn get_page<T: DeserializeOwned>(&self, url: &str) -> Result<(T, Option<String>)> {
        with_retries(url, || {
            let mut response = self.get(url, None)?;
            let next = header(&response, "link").and_then(next_page);
            let body = response.body_mut().read_to_vec();
            let body = body.map_err(|error| Failure::connection(error.to_string()))?;
            let page = serde_json::from_slice(&body).map_err(|error| {
                refused(url, &format!("the answer is not a hub's ({error}). Check HF_ENDPOINT"))
            })?;
            Ok((page, next))
        })
    }
}

fn next_page(links: &str) -> Option<String> {
    let link = links.split(',').find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('<')?.1.split_once('>')?.0.into())
}

/// Whether the path stays inside the folder that it is joined to, on every platform.
fn is_plain(path: &str) -> bool {
    path.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && !part.contains(['\\', ':', '\0']))
}

pub(crate) fn is_repository(name: &str) -> bool {
    name.split_once('/').is_some_and(|(owner, repository)| is_word(owner) && is_word(repository))
}

/// The hub's and Ollama's rule for each part of a name, which makes it safe in URLs and as a folder.
pub(crate) fn is_word(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
