//! Finds the files of a folder that can be judged, and counts the others.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use jet_core::wire::Mode;
use jet_core::{Phrase, phrase};

use crate::faults::During;
use crate::kind::Kind;
use crate::names::{JOURNAL_EXTENSION, SAMPLE_EXTENSION, SIDECAR_EXTENSION, extension};
use crate::opened::Opened;
use crate::options::ReadOptions;

/// Compiled code, which nobody expects to be judged. Any other file that is not read is named.
const CODE: [&str; 12] =
    ["o", "obj", "a", "lib", "so", "dylib", "dll", "exe", "class", "pyc", "rlib", "wasm"];
const UNREAD_NAMED: usize = 10;

#[derive(Clone)]
pub struct Listed {
    pub path: PathBuf,
    pub is_image: bool,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Listing {
    /// In path order.
    pub files: Vec<Listed>,
    hidden: u64,
    ignored: u64,
    binary: u64,
    empty: u64,
    /// Links to folders, broken links, pipes and devices.
    irregular: u64,
    /// Answers that Jet wrote, and their sidecars.
    outputs: u64,
    /// The binary files that are not code.
    pub unread: Vec<PathBuf>,
}

impl Listing {
    /// A hidden or ignored folder counts as one entry.
    pub fn of(folder: &Path, options: &ReadOptions) -> io::Result<Self> {
        let mut listing = Self::default();
        let mut walk = WalkBuilder::new(folder);
        walk.hidden(false).filter_entry(|entry| !is_hidden(entry.file_name()));
        // In a repository the rules are git's. Elsewhere, only the folder's own count.
        let is_in_repository =
            folder.canonicalize()?.ancestors().any(|it| it.join(".git").exists());
        walk.require_git(is_in_repository).parents(is_in_repository).git_global(false);
        for entry in walk.sort_by_file_path(Path::cmp).build() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.is_io() => return Err(io::Error::other(error)),
                // A pattern that cannot be read ignores nothing.
                Err(_) => continue,
            };
            listing.ignored = listing.ignored.saturating_sub(u64::from(entry.depth() > 0));
            if entry.depth() == 0 || entry.file_type().is_some_and(|it| it.is_dir()) {
                // The walk does not say what it passes over. It reports a folder that cannot be read.
                for inside in fs::read_dir(entry.path()).into_iter().flatten().flatten() {
                    // The walk obeys these, so what it finds would tell what they hold.
                    if [".ignore", ".gitignore"].iter().any(|it| inside.file_name() == *it) {
                        let (path, folders) = (inside.path(), &options.confinement);
                        folders
                            .iter()
                            .try_for_each(|it| it.check(&path))
                            .during(|| path.display().to_string())?;
                    }
                    let is_hidden = is_hidden(&inside.file_name());
                    *if is_hidden { &mut listing.hidden } else { &mut listing.ignored } += 1;
                }
            } else {
                listing.add(entry.into_path(), options);
            }
        }
        Ok(listing)
    }

    pub fn add(&mut self, path: PathBuf, options: &ReadOptions) {
        let Some(metadata) = path.metadata().ok().filter(|it| it.is_file()) else {
            return self.irregular += 1;
        };
        if is_output(&path) {
            return self.outputs += 1;
        }
        // A file that cannot be read stays, to fail as a row.
        match Opened::new(Some(&path), options).map_or(Kind::Text, |file| file.kind) {
            Kind::Empty => self.empty += 1,
            // An image has no lines to search.
            Kind::Image if options.split.is_some() => self.binary += 1,
            Kind::Binary(_) => {
                self.binary += 1;
                self.unread.extend(Some(path).filter(|path| !is_code(path)));
            }
            kind => self.files.push(Listed {
                path,
                is_image: kind == Kind::Image,
                bytes: metadata.len(),
            }),
        }
    }

    pub fn skipped(&self) -> u64 {
        self.counts().iter().map(|(count, _)| count).sum()
    }

    /// Such as "2 hidden, 1 binary".
    pub fn reasons(&self) -> String {
        let counts = self.counts().into_iter().filter(|(count, _)| *count > 0);
        counts.map(|(count, reason)| format!("{count} {reason}")).collect::<Vec<_>>().join(", ")
    }

    pub fn warning(&self) -> Option<Phrase> {
        let count = Some(self.unread.len()).filter(|&count| count > 0)?;
        let names: Vec<_> =
            self.unread.iter().take(UNREAD_NAMED).map(|it| it.to_string_lossy()).collect();
        Some(phrase!(
            "{count} of the files are in no format that Jet reads, and are not judged, such as ",
            names.join(", ")
        ))
    }

    fn counts(&self) -> [(u64, &str); 6] {
        [
            (self.hidden, "hidden"),
            (self.ignored, "ignored"),
            (self.binary, "binary"),
            (self.empty, "empty"),
            (self.irregular, "not regular"),
            (self.outputs, "written by Jet"),
        ]
    }
}

/// What is read of an input: a folder's rows, or else the path itself.
pub fn files_of(input: &Path) -> Vec<PathBuf> {
    match input.is_dir().then(|| Listing::of(input, &ReadOptions::requests(Mode::Text))) {
        Some(Ok(listing)) => listing.files.into_iter().map(|file| file.path).collect(),
        _ => vec![input.into()],
    }
}

fn is_code(path: &Path) -> bool {
    let mut start = [0; 4];
    CODE.contains(&extension(path).as_str())
        || (File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && [b"\x7FELF", b"\xCF\xFA\xED\xFE"].contains(&&start))
}

/// A run may write into the folder that it reads, and must then find the same rows again.
fn is_output(path: &Path) -> bool {
    [SIDECAR_EXTENSION, JOURNAL_EXTENSION, SAMPLE_EXTENSION].contains(&extension(path).as_str())
        || path.with_added_extension(SIDECAR_EXTENSION).exists()
}

/// Word and Excel keep a hidden `~$NAME` beside each file that is open.
fn is_hidden(name: &std::ffi::OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..])
}
