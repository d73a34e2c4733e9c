//! Checks files against their hashes.

use std::path::{Path, PathBuf};

use jet_core::hash::{feed, sha256_hex};
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::Sha256;

use crate::error::Result;
use crate::local::{name_of, write_atomically};
use crate::progress::{Progress, reporter};

/// What a file must hash to, in lower-case hex.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Digest {
    Sha256(String),
    /// Git's object id, the only hash that the hub lists for small files.
    GitBlob(String),
}

impl Digest {
    /// Reads the file in full. `progress` receives the bytes read and the file's size.
    pub fn matches(&self, path: &Path, progress: &dyn Fn(u64, u64)) -> Result<bool> {
        Ok(match self {
            Self::Sha256(expected) => hash::<Sha256>("", path, progress)? == *expected,
            Self::GitBlob(expected) => {
                let prefix = format!("blob {}\0", fs_err::metadata(path)?.len());
                hash::<Sha1>(&prefix, path, progress)? == *expected
            }
        })
    }
}

/// Records each file's SHA-256, so that a model is read in full only after it has changed.
#[derive(Clone, Copy)]
pub(crate) struct Verifier<'a> {
    /// Holds a record for each file as it was at one time.
    pub folder: &'a Path,
    /// Whether to ignore the records, which also finds a disk's silent damage.
    pub rehash: bool,
    pub progress: &'a dyn Fn(Progress),
}

impl Verifier<'_> {
    pub fn matches(&self, path: &Path, expected: &Digest) -> Result<bool> {
        match expected {
            Digest::Sha256(expected) => Ok(self.sha256(path)? == *expected),
            Digest::GitBlob(_) => expected.matches(path, &self.reporter("Verifying", path)),
        }
    }

    pub fn sha256(&self, path: &Path) -> Result<String> {
        // Named first, so that the record is void if the file changes while it is read.
        let record = self.record_path(path)?;
        if let Some(hash) = read_hash(&record).filter(|_| !self.rehash) {
            return Ok(hash);
        }
        let hash = hash::<Sha256>("", path, &self.reporter("Verifying", path))?;
        write_record(&record, &hash);
        Ok(hash)
    }

    /// `None` unless the file has been hashed since it last changed.
    pub fn recorded(&self, path: &Path) -> Option<String> {
        read_hash(&self.record_path(path).ok()?)
    }

    /// For a file that was hashed as it was made.
    pub fn record(&self, path: &Path, hash: &str) -> Result<()> {
        self.record_path(path).map(|record| write_record(&record, hash))
    }

    pub fn reporter(&self, verb: &str, path: &Path) -> impl Fn(u64, u64) {
        reporter(self.progress, format!("{verb} {}", name_of(path)))
    }

    fn record_path(&self, path: &Path) -> Result<PathBuf> {
        let (about, path) = (fs_err::metadata(path)?, fs_err::canonicalize(path)?);
        let time = about.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        // Tools such as `cp -p` put the modification time back, and cannot set this one.
        let changed = cfg_select! {
            unix => {{
                use std::os::unix::fs::MetadataExt;
                (about.ctime(), about.ctime_nsec())
            }}
            _ => (0, 0),
        };
        let key = format!("{} {} {changed:?} {}", about.len(), time.as_nanos(), path.display());
        Ok(self.folder.join(sha256_hex(key)))
    }
}

pub(crate) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub(crate) fn read_hash(path: &Path) -> Option<String> {
    std::fs::read_to_string(path).ok().filter(|hash| is_hex(hash, 64))
}

/// A read-only cache costs time, not the answer.
fn write_record(record: &Path, hash: &str) {
    if let Err(error) = write_atomically(record, hash.as_bytes()) {
        tracing::debug!("{error}");
    }
}

fn hash<H: sha2::Digest>(prefix: &str, path: &Path, progress: &dyn Fn(u64, u64)) -> Result<String> {
    let (file, mut hasher) = (fs_err::File::open(path)?, H::new_with_prefix(prefix));
    let size = file.metadata()?.len();
    feed(&mut hasher, file, &|done| progress(done, size))?;
    Ok(hex::encode(hasher.finalize()))
}
