//! Writes a file under another name, so that it can take its place in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Makes `text` the file's content in one step. A link stays a link.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<File> {
    Ok(draft(path, ".", ".new", text)?.persist(resolved(path))?)
}

/// A file beside `path` with the same permissions, which is removed when it is dropped.
pub(super) fn draft(
    path: &Path,
    prefix: &str,
    suffix: &str,
    text: &str,
) -> io::Result<NamedTempFile> {
    let path = resolved(path);
    // Made as any file is, since a temporary one would be its owner's alone.
    let mut draft = tempfile::Builder::new()
        .prefix(prefix)
        .suffix(suffix)
        .make_in(path.parent().unwrap_or(Path::new("")), |path| File::create_new(path))?;
    if let Ok(metadata) = path.metadata() {
        // Some file systems have no permissions to set.
        let _ = draft.as_file().set_permissions(metadata.permissions());
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Where a file is or would be made, whatever links lead there.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let folder = |path: &Path| Path::new(".").join(path.parent()?).canonicalize().ok();
    let unmade = || {
        let target =
            fs::read_link(path).map_or(Some(path.into()), |it| Some(folder(path)?.join(it)))?;
        Some(folder(&target)?.join(target.file_name()?))
    };
    path.canonicalize().ok().or_else(unmade).unwrap_or_else(|| path.into())
}
