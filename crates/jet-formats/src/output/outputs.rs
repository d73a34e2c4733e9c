//! Decides whether a file may be written. Every output of a run is claimed here, before any work.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jet_core::{Setting, phrase};
use same_file::Handle;

use super::atomic::AtomicFile;
use super::draft::resolved;
use super::file::OutputFile;
use super::kind::{FileKind, Replacing};
use crate::faults::{During, unusable};
use crate::input::unless_dash;

/// Cached models and requests' images are read under names that no setting shows.
const READ_BY_JET: [(&[u8], &str); 3] =
    [(b"GGUF", "a model"), (b"\x89PNG", "an image"), (b"\xFF\xD8\xFF", "an image")];

/// The files that one run reads and writes.
pub struct Outputs {
    in_use: Vec<PathBuf>,
    replacing: Replacing,
}

impl Outputs {
    /// Among the `files_read`, a folder stands for its files and `-` for standard input.
    pub fn new(files_read: Vec<PathBuf>, replacing: Replacing) -> Self {
        Self { in_use: files_read, replacing }
    }

    /// For a file that is written as the run goes. `path` is the value of `setting`, and may be `-`.
    pub fn stream(
        &mut self,
        setting: Setting,
        path: &Path,
        kind: FileKind,
    ) -> io::Result<OutputFile> {
        self.claim(path, kind).during(|| setting.cannot_use(path))
    }

    /// For a file that appears whole or not at all, if it is asked for.
    pub fn atomic(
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
    pub fn appended(
        &mut self,
        setting: Setting,
        path: &Path,
        kind: FileKind,
    ) -> io::Result<OutputFile> {
        let mut file = self.stream(setting, path, kind)?;
        if file.regular_file().is_none() {
            return Err(unusable("it is no regular file")).during(|| setting.cannot_use(path));
        }
        if self.replacing.overwrite
            && file.unlocked(|| Replacing::default().check(path, kind)).is_err()
        {
            file.keep(0)?;
        }
        Ok(file)
    }

    /// For a file that goes with an output, and is not opened yet.
    pub(crate) fn reserve(&mut self, path: PathBuf, kind: FileKind) -> io::Result<()> {
        let checked = self.check_unused(&path).and_then(|_| self.replacing.check(&path, kind));
        checked.during(|| format!("cannot write {}", path.display()))
    }

    fn claim(&mut self, path: &Path, kind: FileKind) -> io::Result<OutputFile> {
        if unless_dash(path).is_none() {
            Handle::stdout().map_or(Ok(()), |stdout| refuse_if_in_use(&stdout, &self.in_use))?;
            return Ok(OutputFile::standard_output());
        }
        if let Some(handle) = self.check_unused(path)? {
            // As with /dev/stderr: cutting this file would lose what the stream has written.
            let mut streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
            if let Some(stream) = streams.find(|stream| *stream == handle) {
                return Ok(OutputFile::of_stream(path, stream.as_file().try_clone()?));
            }
            refuse_if_read_by_jet(&handle)?;
        }
        let mut file = OutputFile::open(path)?;
        if file.regular_file().is_some() {
            file.unlocked(|| self.replacing.check(path, kind))?;
        }
        Ok(file)
    }

    /// Gives the file, if there is a regular one. From now on the path counts as in use.
    fn check_unused(&mut self, path: &Path) -> io::Result<Option<Handle>> {
        if path.is_dir() {
            return Err(unusable("it is a folder"));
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

fn refuse_if_read_by_jet(output: &Handle) -> io::Result<()> {
    let mut start = Vec::new();
    // On Windows this fails while another run holds the lock, which opening reports.
    let _ = output.as_file().take(4).read_to_end(&mut start);
    READ_BY_JET.iter().find(|(magic, _)| start.starts_with(magic)).map_or(Ok(()), |(_, what)| {
        Err(unusable(phrase!(
            "it is {what}, which the run may need, so not even ",
            Setting::Overwrite,
            " replaces it; write to another file"
        )))
    })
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
