//! File hashes.

use std::fs::File;
use std::io;
use std::path::Path;

use jet_core::hash::feed;
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest as _, Sha256};

use crate::error::{ModelError, Result};

/// What a file must hash to, in lower-case hex.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Digest {
    Sha256(String),
    /// Git's object id, the only hash that the hub lists for small files.
    GitBlob(String),
}

impl Digest {
    /// `progress` receives the bytes read and the file's size.
    pub fn matches(&self, path: &Path, progress: &dyn Fn(u64, u64)) -> Result<bool> {
        match self {
            Self::Sha256(expected) => Ok(sha256_file(path, progress)? == *expected),
            Self::GitBlob(expected) => {
                let start = |size| Sha1::new_with_prefix(format!("blob {size}\0"));
                let actual = hash(path, start, progress).map_err(ModelError::io("read", path))?;
                Ok(actual == *expected)
            }
        }
    }
}

pub(crate) fn sha256_file(path: &Path, progress: &dyn Fn(u64, u64)) -> Result<String> {
    hash(path, |_| Sha256::new(), progress).map_err(ModelError::io("read", path))
}

pub(crate) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn hash<H: sha2::Digest>(
    path: &Path,
    start: impl Fn(u64) -> H,
    progress: &dyn Fn(u64, u64),
) -> io::Result<String> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut hasher = start(size);
    feed(&mut hasher, file, &|done| progress(done, size))?;
    Ok(hex::encode(hasher.finalize()))
}
