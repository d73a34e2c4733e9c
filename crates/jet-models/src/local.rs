//! Files on this machine: checking a user's GGUF, listing folders, and writing with care.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use fs_err::File;
use walkdir::WalkDir;

use crate::error::{ModelError, Result};

pub(crate) fn check_gguf(path: &Path) -> Result<()> {
    let failed = ModelError::io("read the model", path);
    let mut magic = Vec::new();
    // Opening a pipe would block, so look at the kind first.
    if path.metadata().map_err(failed)?.is_file() {
        File::open(path)?.take(4).read_to_end(&mut magic)?;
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

pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = create_parent(path)?;
    // Made like any other file, so that whoever can read the cache can read this too.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|lost| ModelError::io("write", path)(lost.error))
}

pub(crate) fn create_parent(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs_err::create_dir_all(folder).map(|()| folder)
}

pub(crate) fn size_of_file(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|about| about.is_file()).map(|about| about.len())
}

pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// What lies up to `depth` names below a folder, in order, and each one's path from there with `/`.
/// Links are followed. What is hidden or cannot be read is left out.
pub(crate) fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = (PathBuf, String)> {
    let all = WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true);
    let shown = all.sort_by_file_name().into_iter();
    let shown = shown.filter_entry(|entry| !name_of(entry.path()).starts_with('.'));
    shown.flatten().filter_map(move |entry| {
        let inside = entry.path().strip_prefix(folder).ok()?.to_str()?;
        Some((entry.path().into(), inside.replace(std::path::MAIN_SEPARATOR, "/")))
    })
}

/// Null if the file is missing or is not JSON.
pub(crate) fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()
}
