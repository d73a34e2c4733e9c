//! Files on this machine: checking a user's GGUF, and writing with care.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::digest;
use crate::error::{ModelError, Result};

pub(crate) fn check_gguf(path: &Path) -> Result<()> {
    let failed = ModelError::io("read the model", path);
    let mut magic = Vec::new();
    // Opening a pipe would block, so look at the kind first.
    if fs::metadata(path).map_err(&failed)?.is_file() {
        File::open(path).and_then(|file| file.take(4).read_to_end(&mut magic)).map_err(&failed)?;
    }
    if magic != b"GGUF" {
        let what = if path.is_dir() { "a folder, not" } else { "not" };
        return Err(ModelError::InvalidSpec(format!(
            "{} is {what} a GGUF file: give a .gguf file, or a name from `jet models`",
            path.display()
        )));
    }
    Ok(())
}

pub(crate) fn read_hash(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().filter(|hash| digest::is_hex(hash, 64))
}

pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = create_parent(path)?;
        // Made like any other file, so that whoever can read the cache can read this too.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(ModelError::io("write", path))
}

/// Fails unless the disk of `folder`, which exists, can take `needed` more bytes.
pub(crate) fn require_space(folder: &Path, needed: u64) -> Result<()> {
    match fs4::available_space(folder) {
        Ok(free) if free < needed => {
            Err(ModelError::NoSpace { folder: folder.into(), needed, free })
        }
        // Some file systems cannot say. Writing will then find out.
        _ => Ok(()),
    }
}

pub(crate) fn create_parent(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    Ok(folder)
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn size_of_file(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(|about| about.is_file()).map(|about| about.len())
}

/// What a folder holds, in order. One that cannot be read holds nothing.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The files at most `depth` names below a folder, as paths with `/`. Links are followed, and
/// hidden names are left out.
pub(crate) fn files_under(folder: &Path, depth: usize) -> Vec<String> {
    let mut files = Vec::new();
    for path in children(folder) {
        match name_of(&path) {
            name if name.is_empty() || name.starts_with('.') => {}
            name if path.is_file() => files.push(name.to_owned()),
            name if depth > 1 => {
                let inner = files_under(&path, depth - 1);
                files.extend(inner.iter().map(|inside| format!("{name}/{inside}")));
            }
            _ => {}
        }
    }
    files
}

/// Null if the file is missing or is not JSON.
pub(crate) fn read_json(path: &Path) -> serde_json::Value {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
