//! The cache, downloads and the importer, against a hub on a loopback port.

mod converting;
mod downloads;
mod drafts;
mod external_checkpoints;
mod external_repositories;
mod importer;
mod mixture;
mod ollama;
mod repositories;
mod smolvlm;
mod specs;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};

use jet_models::{ModelError, ModelFiles, ModelSpec, Store};
use jet_testkit::{MockHub, OtherPrograms};
use tempfile::TempDir;

const MAIN: (&str, &str) = ("main", MockHub::REVISION);
const TOKEN: &str = "test-token";

/// An empty cache that fetches from its own hub.
struct Setup {
    hub: MockHub,
    home: TempDir,
    others: OtherPrograms,
}

impl Setup {
    fn new<'a>(files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Self {
        Self {
            hub: MockHub::serving(files),
            home: TempDir::new().unwrap(),
            others: OtherPrograms::default(),
        }
    }

    fn store(&self) -> Store {
        let store = Store::at(self.home.path()).with_hub(&self.hub.url(), Some(TOKEN));
        store.with_other_folders(self.others.folders())
    }

    fn resolve(&self, spec: &str) -> Result<ModelFiles, ModelError> {
        self.store().resolve(&ModelSpec::parse(spec)?, true, &drop)
    }

    #[track_caller]
    fn contents(&self, spec: &str) -> Vec<u8> {
        fs::read(self.resolve(spec).unwrap().model).unwrap()
    }

    /// The names that `list` gives to what other programs hold.
    fn external_names(&self) -> Vec<String> {
        let models = self.store().list().into_iter();
        models.filter(|model| model.held_by.is_some()).map(|model| model.name).collect()
    }

    fn files_ending(&self, ending: &str) -> Vec<PathBuf> {
        let files = files_under(self.home.path()).into_iter();
        files.filter(|path| path.to_string_lossy().ends_with(ending)).collect()
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[track_caller]
fn assert_fails<T>(result: Result<T, impl ToString>, expected: &str) {
    let Err(error) = result else { panic!("expected an error with {expected:?}") };
    let message = error.to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
