//! What a process needs before it writes large files into a folder of the cache: its turn, and room.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{ModelError, Result};
use crate::local::{create_parent, size_of_file};

/// Without a lock, another process may rename or delete a file that this one is using. It does that
/// only a few times, and each time less is left to do.
const ATTEMPTS_WITHOUT_LOCK: usize = 8;

/// Runs `write` while it holds the folder's lock, which the system releases if the process dies.
///
/// Where a file system has no locks, two processes may write one partial file. That is safe because
/// they put the same bytes in the same places, and neither cuts it short.
pub(crate) fn with_lock(
    folder: &Path,
    job: &str,
    mut write: impl FnMut() -> Result<()>,
) -> Result<()> {
    let failed = ModelError::io("write to the model cache (JET_HOME moves it) at", folder);
    fs::create_dir_all(folder).map_err(&failed)?;
    let file = File::create(folder.join(".lock")).map_err(&failed)?;
    match file.try_lock() {
        Ok(()) => write(),
        Err(TryLockError::WouldBlock) => {
            tracing::info!("waiting for another {job}");
            file.lock().map_err(failed).and_then(|()| write())
        }
        // Each kind of file system has its own error for that.
        Err(TryLockError::Error(_)) => (1..ATTEMPTS_WITHOUT_LOCK).fold(write(), |result, _| {
            if matches!(result, Err(ModelError::Io(_))) { write() } else { result }
        }),
    }
}

/// Fails unless a partial file that was finished still has its bytes. Without a lock, another process
/// may have renamed it, and a third have begun a new one.
pub(crate) fn require_whole(partial: &Path, bytes: u64) -> io::Result<()> {
    let changed = || io::Error::other(format!("{} has changed", partial.display()));
    (size_of_file(partial) == Some(bytes)).then_some(()).ok_or_else(changed)
}

/// Gives a finished partial file its name, by way of one that no other process can change it under.
pub(crate) fn rename_if_whole(partial: &Path, bytes: u64, target: &Path) -> io::Result<()> {
    let claim = |own: &Path| fs_err::rename(partial, own);
    let own = tempfile::Builder::new().suffix(".part").make_in(create_parent(target)?, claim)?;
    require_whole(own.path(), bytes)?;
    fs_err::rename(own.path(), target)
}

/// Checks that the disk can take what is missing of the files with these paths and sizes.
pub(crate) fn require_space(
    folder: &Path,
    files: impl IntoIterator<Item = (PathBuf, u64)>,
) -> Result<()> {
    let missing = files.into_iter().map(|(path, bytes)| {
        let partial = || size_of_file(&path.with_added_extension("part"));
        bytes.saturating_sub(size_of_file(&path).or_else(partial).unwrap_or(0))
    });
    let needed = missing.fold(0, u64::saturating_add);
    match fs4::available_space(folder) {
        Ok(free) if free < needed => {
            Err(ModelError::NoSpace { folder: folder.into(), needed, free })
        }
        // Some file systems cannot say. Writing will then find out.
        _ => Ok(()),
    }
}
