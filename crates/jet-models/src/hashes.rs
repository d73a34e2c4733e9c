//! Remembers files' hashes, so that a model is read in full only after it has changed.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::Progress;
use crate::digest::{self, Digest};
use crate::error::{ModelError, Result};
use crate::local::{name_of, read_hash, write_atomically};

/// A folder of notes, each with the SHA-256 of one file as it was at one time.
pub(crate) struct Hashes(pub PathBuf);

/// When a file is read in full.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    IfChanged,
    /// Which also finds a disk's silent damage.
    Always,
}

impl Hashes {
    pub fn confirm(
        &self,
        path: &Path,
        expected: &Digest,
        reading: Reading,
        progress: &dyn Fn(Progress),
    ) -> Result<bool> {
        let progress =
            |done, total| progress(Progress::new("Verifying", name_of(path), done, total));
        match (expected, reading) {
            (Digest::Sha256(hash), Reading::IfChanged) => {
                Ok(self.recall(path, &progress)? == *hash)
            }
            (Digest::Sha256(hash), Reading::Always) => Ok(self.compute(path, &progress)? == *hash),
            (of_small_file, _) => of_small_file.matches(path, &progress),
        }
    }

    /// `None` unless the file has been hashed since it last changed.
    pub fn noted(&self, path: &Path) -> Option<String> {
        read_hash(&self.note_path(path).ok()?)
    }

    /// From its note, if the file has not changed since.
    pub fn recall(&self, path: &Path, progress: &dyn Fn(u64, u64)) -> Result<String> {
        self.noted(path).map_or_else(|| self.compute(path, progress), Ok)
    }

    fn compute(&self, path: &Path, progress: &dyn Fn(u64, u64)) -> Result<String> {
        // Named first, so that the note is void if the file changes while it is read.
        let note = self.note_path(path)?;
        let hash = digest::sha256_file(path, progress)?;
        write_note(&note, &hash);
        Ok(hash)
    }

    /// For a file that was hashed as it was made.
    pub fn note(&self, path: &Path, hash: &str) -> Result<()> {
        self.note_path(path).map(|note| write_note(&note, hash))
    }

    fn note_path(&self, path: &Path) -> Result<PathBuf> {
        let identify = || -> io::Result<String> {
            let about = fs::metadata(path)?;
            let time = about.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
            let (size, changed, path) = (about.len(), change_time(&about), fs::canonicalize(path)?);
            Ok(format!("{size} {} {changed:?} {}", time.as_nanos(), path.display()))
        };
        let identity = identify().map_err(ModelError::io("read", path))?;
        Ok(self.0.join(jet_core::hash::sha256_hex(identity)))
    }
}

/// A read-only cache costs time, not the answer.
fn write_note(note: &Path, hash: &str) {
    if let Err(error) = write_atomically(note, hash.as_bytes()) {
        tracing::debug!("{error}");
    }
}

/// Tools such as `cp -p` put the modification time back, and cannot set this one.
#[cfg(unix)]
fn change_time(about: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (about.ctime(), about.ctime_nsec())
}

#[cfg(not(unix))]
fn change_time(_: &Metadata) -> (i64, i64) {
    (0, 0)
}
