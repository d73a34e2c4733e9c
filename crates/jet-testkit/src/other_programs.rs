//! A home folder with models as Ollama, Hugging Face's libraries and LM Studio lay them out.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jet_core::hash::sha256_hex;
use jet_models::OtherFolders;
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::mock_hub::{git_id, is_in_git};

/// It starts empty, and is deleted when it is dropped.
pub struct OtherPrograms(TempDir);

impl Default for OtherPrograms {
    fn default() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }
}

impl OtherPrograms {
    pub const OLLAMA: &str = ".ollama/models";
    pub const HUB_CACHE: &str = ".cache/huggingface/hub";
    pub const LM_STUDIO: &str = ".lmstudio/models";

    pub fn path(&self, inside: &str) -> PathBuf {
        inside.split('/').fold(self.0.path().into(), |path: PathBuf, name| path.join(name))
    }

    pub fn folders(&self) -> OtherFolders {
        OtherFolders {
            ollama: vec![self.path(Self::OLLAMA)],
            hugging_face: Some(self.path(Self::HUB_CACHE)),
            lm_studio: Some(self.path(Self::LM_STUDIO)),
        }
    }

    /// The variables that show a process these programs, and none of the developer's own settings.
    pub fn environment(&self) -> [(&'static str, PathBuf); 8] {
        [
            ("OLLAMA_MODELS", self.path(Self::OLLAMA)),
            ("HF_HUB_CACHE", self.path(Self::HUB_CACHE)),
            ("HF_HOME", self.path(".cache/huggingface")),
            ("LMSTUDIO_HOME", self.path(".lmstudio")),
            ("HF_TOKEN", PathBuf::new()),
            ("HF_TOKEN_PATH", PathBuf::new()),
            ("HF_HUB_OFFLINE", PathBuf::new()),
            ("HF_HUB_DISABLE_IMPLICIT_TOKEN", PathBuf::new()),
        ]
    }

    pub fn write(&self, inside: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(inside);
        make_parent(&path);
        fs::write(&path, contents).expect("a writable folder");
        path
    }

    /// Stores a blob for Ollama. Gives its path, and the layer of a manifest that names it.
    pub fn ollama_layer(&self, kind: &str, bytes: &[u8]) -> (PathBuf, Value) {
        let hash = sha256_hex(bytes);
        let layer = json!({
            "mediaType": format!("application/vnd.ollama.image.{kind}"),
            "digest": format!("sha256:{hash}"),
            "size": bytes.len(),
        });
        (self.write(&format!("{}/blobs/sha256-{hash}", Self::OLLAMA), bytes), layer)
    }

    /// Takes the manifest's path in Ollama's folder and each layer's kind, and gives their blobs.
    pub fn add_to_ollama(&self, manifest: &str, layers: &[(&str, &[u8])]) -> Vec<PathBuf> {
        let stored = layers.iter().map(|(kind, bytes)| self.ollama_layer(kind, bytes));
        let (paths, layers): (Vec<_>, Vec<_>) = stored.unzip();
        let contents = json!({
            "schemaVersion": 2,
            "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
            "layers": layers,
        });
        self.write(&format!("{}/{manifest}", Self::OLLAMA), contents.to_string());
        paths
    }

    /// Downloads files of a branch at a revision, and gives the snapshot's folder.
    pub fn add_to_hub_cache<'a>(
        &self,
        repository: &str,
        (branch, revision): (&str, &str),
        files: impl IntoIterator<Item = (&'a str, Vec<u8>)>,
    ) -> PathBuf {
        let folder = format!("{}/models--{}", Self::HUB_CACHE, repository.replace('/', "--"));
        self.write(&format!("{folder}/refs/{branch}"), revision);
        for (path, bytes) in files {
            let hash = if is_in_git(path) { git_id(&bytes) } else { sha256_hex(&bytes) };
            self.write(&format!("{folder}/blobs/{hash}"), bytes);
            let blob = format!("{}blobs/{hash}", "../".repeat(path.split('/').count() + 1));
            link(&blob, &self.path(&format!("{folder}/snapshots/{revision}/{path}")));
        }
        self.path(&format!("{folder}/snapshots/{revision}"))
    }

    /// `inside` is `OWNER/REPO/FILE`.
    pub fn add_to_lm_studio(&self, inside: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        self.write(&format!("{}/{inside}", Self::LM_STUDIO), contents)
    }

    /// Every file, link and folder with its size and time, which any writing would change.
    pub fn state(&self) -> Vec<(PathBuf, u64, SystemTime)> {
        let entries = WalkDir::new(&self.0).sort_by_file_name().into_iter().flatten();
        let about = entries.map(|entry| (entry.metadata().expect("a listed file"), entry));
        about
            .map(|(it, entry)| (entry.into_path(), it.len(), it.modified().expect("a time")))
            .collect()
    }
}

fn make_parent(path: &Path) {
    fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
}

/// Where links need a privilege, the cache holds the file itself.
fn link(target: &str, path: &Path) {
    make_parent(path);
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, path).expect("a new link");
    #[cfg(not(unix))]
    fs::rename(path.with_file_name(target), path).expect("a new file");
}
