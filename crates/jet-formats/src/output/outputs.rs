//! Decides whether a file may be written. Every output of a run is claimed here, before any work.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jet_core::Setting;
use same_file::Handle;

use super::atomic::AtomicFile;
use super::draft::resolved;
use super::file::OutputFile;
use super::kind::{FileKind, Replacing};
use crate::faults::{During, refuse, unusable};
use crate::input::{is_dash, unless_dash};
use crate::kind::Kind;

/// Hands out the files that one run writes. A claim fails, with the reason, if its file may not be written.
pub struct Outputs {
    /// The files that the run reads, and those that it has claimed. A folder stands for its files, and
    /// `-` for standard input.
    pub in_use: Vec<PathBuf>,
    pub replacing: Replacing,
}

impl Outputs {
    /// For a file that is written as the run goes. `path` is the value of `setting`, and may be `-`.
    pub fn claim_stream(
        &mut self,
        setting: Setting,
        path: &Path,
        kind: FileKind,
    ) -> io::Result<OutputFile> {
        self.claim(path, kind).during(|| setting.cannot_use(path))
    }

    /// For a file that appears whole or not at all, if it is asked for.
    pub fn claim_atomic(
        &mut self,
        setting: Setting,
        path: &Option<PathBuf>,
        kind: FileKind,
    ) -> io::Result<Option<AtomicFile>> {
        let Some(path) = path else { return Ok(None) };
        let claimed =
            self.claim(path, kind).and_then(|it| AtomicFile::new(it, kind, self.replacing));
        claimed.map(Some).during(|| setting.cannot_use(path))
    }

    /// For a regular file that runs add to. Whatever else `overwrite` lets it replace is gone at once.
    pub fn claim_appended(
        &mut self,
        setting: Setting,
        path: &Path,
        kind: FileKind,
    ) -> io::Result<OutputFile> {
        let mut file = self.claim_stream(setting, path, kind)?;
        if file.regular_file().is_none() {
            refuse!(setting.cannot_use(path), ": it is no regular file");
        }
        let without_overwrite = || Replacing::default().check(path, kind);
        if self.replacing.overwrite && file.with_lock_released(without_overwrite).is_err() {
            file.start_after(0)?;
        }
        Ok(file)
    }

    /// For a file that goes with an output, and is not opened yet.
    pub(crate) fn reserve(&mut self, path: PathBuf, kind: FileKind) -> io::Result<()> {
        let checked = self.check_unused(&path).and_then(|_| self.replacing.check(&path, kind));
        checked.during(|| format!("cannot write {}", path.display()))
    }

    pub(super) fn claim(&mut self, path: &Path, kind: FileKind) -> io::Result<OutputFile> {
        if is_dash(path) {
            Handle::stdout().map_or(Ok(()), |stdout| refuse_if_in_use(&stdout, &self.in_use))?;
            return Ok(OutputFile::of_stream(path, None));
        }
        if let Some(handle) = self.check_unused(path)? {
            // As with /dev/stderr: cutting this file would lose what the stream has written.
            let mut streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
            if let Some(stream) = streams.find(|stream| *stream == handle) {
                return Ok(OutputFile::of_stream(path, Some(stream.as_file().try_clone()?)));
            }
            refuse_if_read_by_jet(&handle)?;
        }
        let file = OutputFile::open(path)?;
        if file.regular_file().is_some() {
            file.with_lock_released(|| self.replacing.check(path, kind))?;
        }
        Ok(file)
    }

    /// Gives the file, if there is a regular one. From now on the path counts as in use.
    fn check_unused(&mut self, path: &Path) -> io::Result<Option<Handle>> {
        if path.is_dir() {
            refuse!("it is a folder");
        }
        let handle = path.is_file().then(|| Handle::from_path(path)).transpose()?;
        handle.iter().try_for_each(|handle| refuse_if_in_use(handle, &self.in_use))?;
        if path.exists() {
            self.in_use.push(path.into());
        } else if self.in_use.contains(&resolved(path)) {
            return Err(also_used(&path.display().to_string()));
        } else {
            self.in_use.push(resolved(path));
        }
        Ok(handle)
    }
}

/// Cached models and requests' images are read under names that no setting shows.
fn refuse_if_read_by_jet(output: &Handle) -> io::Result<()> {
    let mut start = Vec::new();
    // On Windows this fails while another run holds the lock, which opening reports.
    let _ = output.as_file().take(32).read_to_end(&mut start);
    let is_image = Kind::by_signature(&start) == Some(Kind::Image);
    if let Some(what) =
        is_image.then_some("an image").or(start.starts_with(b"GGUF").then_some("a model"))
    {
        let remedy = " replaces it; write to another file";
        refuse!("it is {what}, which the run may need, so not even ", Setting::Overwrite, remedy);
    }
    Ok(())
}

/// Compares files and not names, so links and other spellings of a path are caught.
fn refuse_if_in_use(output: &Handle, in_use: &[PathBuf]) -> io::Result<()> {
    if !output.as_file().metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Ok(());
    }
    let inside = in_use.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for path in in_use.iter().cloned().chain(inside) {
        let (handle, name) = match unless_dash(&path) {
            None => (Handle::stdin(), "standard input".to_owned()),
            Some(path) if path.is_file() => (Handle::from_path(path), path.display().to_string()),
            Some(_) => continue,
        };
        if handle.is_ok_and(|handle| handle == *output) {
            return Err(also_used(&name));
        }
    }
    Ok(())
}

fn also_used(name: &str) -> io::Error {
    unusable(format!(
        "it is the same file as {name}, which this run also uses; write to another file"
    ))
}
