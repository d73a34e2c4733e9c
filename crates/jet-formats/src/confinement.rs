//! Keeps reading below some folders, for a caller that may not see the rest of the disk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use crate::faults::{During, refuse, unusable};

/// The folders, with every link on the way to them resolved.
#[derive(Clone, Debug)]
pub struct Confinement(Arc<[PathBuf]>);

impl Confinement {
    pub fn new(folders: &[PathBuf]) -> io::Result<Self> {
        let resolve = |folder: &PathBuf| {
            let resolved =
                folder.canonicalize().during(|| format!("cannot read {}", folder.display()))?;
            if !resolved.is_dir() {
                refuse!(format!("{} is not a folder", folder.display()));
            }
            Ok(resolved)
        };
        folders.iter().map(resolve).collect::<io::Result<_>>().map(Self)
    }

    /// A relative path starts in the current folder, or else in one of these. It is never standard input.
    pub fn find(&self, path: &Path) -> io::Result<PathBuf> {
        if path.as_os_str().is_empty() {
            refuse!("a path is empty");
        }
        let as_given = Some(path.to_owned()).filter(|_| path != Path::new("-"));
        let mut candidates = as_given.into_iter().chain(self.0.iter().map(|it| it.join(path)));
        let found = candidates.find(|it| self.check(it).is_ok());
        found.ok_or_else(|| self.refusal()).during(|| format!("cannot read {}", path.display()))
    }

    /// To open a pipe or a device could wait for ever.
    pub(crate) fn check(&self, path: &Path) -> io::Result<()> {
        let is_inside = |it: &PathBuf| self.0.iter().any(|folder| it.starts_with(folder));
        let resolved = path.canonicalize().ok().filter(is_inside);
        resolved.filter(|it| it.is_file() || it.is_dir()).map(drop).ok_or_else(|| self.refusal())
    }

    /// It is the same for a missing file, so it does not tell what exists outside.
    fn refusal(&self) -> io::Error {
        unusable(format!("it leads to no file or folder below {self}"))
    }
}

impl std::fmt::Display for Confinement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().map(|folder| folder.display()).format(" or ").fmt(formatter)
    }
}
