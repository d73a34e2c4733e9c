//! Ollama's models. Each name has a manifest, whose layers lie at `blobs/sha256-HASH`.
//!
//! A blob has another name until its download is whole.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::model::{ExternalFile, ExternalModel, Program};
use super::ollama_name::OllamaName;
use crate::environment;
use crate::error::{ModelError, Result};
use crate::local::{size_of_file, walk};
use crate::verifier::{Digest, is_hex};

/// The newer layout first, as Ollama looks.
const MANIFEST_FOLDERS: [&str; 2] = ["manifests-v2", "manifests"];
/// Where the service keeps them: as Ollama's installer sets it up, and as distributions do.
const LINUX_SERVICE_FOLDERS: [&str; 4] = [
    "/usr/share/ollama/.ollama/models",
    "/var/lib/ollama/.ollama/models",
    "/var/lib/ollama/models",
    "/var/lib/ollama",
];

#[derive(Deserialize)]
struct Manifest {
    /// Null for a model that runs in Ollama's cloud.
    layers: Option<Vec<Layer>>,
    /// A list has a manifest for each runner, written out or named by its `digest`.
    manifests: Option<Vec<Manifest>>,
    runner: Option<String>,
    digest: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: u64,
}

/// A name in one of Ollama's folders.
struct Entry<'a> {
    name: OllamaName,
    folder: &'a Path,
    manifest: PathBuf,
}

pub(super) fn folders_from_env() -> Vec<PathBuf> {
    if let Some(folder) = environment::path("OLLAMA_MODELS") {
        return vec![folder];
    }
    let services = LINUX_SERVICE_FOLDERS.into_iter().filter(|_| cfg!(target_os = "linux"));
    environment::in_home(".ollama/models").into_iter().chain(services.map(PathBuf::from)).collect()
}

/// The models that Jet can use.
pub(super) fn models(folders: &[PathBuf]) -> Vec<ExternalModel> {
    let (mut entries, mut seen) = (entries(folders), HashSet::new());
    entries.retain(|entry| seen.insert(entry.name.clone()));
    entries.iter().filter_map(|entry| entry.model().ok()).collect()
}

pub(crate) fn ollama_model(folders: &[PathBuf], name: &OllamaName) -> Result<ExternalModel> {
    let matching = entries(folders).into_iter().filter(|entry| entry.name.means(name));
    let exact_first = matching.min_by_key(|entry| entry.name != *name);
    exact_first.ok_or_else(|| not_found(folders, name))?.model()
}

fn entries(folders: &[PathBuf]) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for folder in folders {
        for root in MANIFEST_FOLDERS.map(|name| folder.join(name)) {
            entries.extend(walk(&root, 4).filter_map(|(manifest, inside)| {
                Some(Entry { name: OllamaName::of_manifest(&inside)?, folder, manifest })
            }));
        }
    }
    entries
}

fn not_found(folders: &[PathBuf], name: &OllamaName) -> ModelError {
    let searched = folders.iter().filter_map(|folder| match fs::read_dir(folder) {
        Ok(_) => Some(folder.display().to_string()),
        Err(error) if error.kind() == ErrorKind::NotFound && folders.len() > 1 => None,
        Err(error) => Some(format!("{} ({error})", folder.display())),
    });
    let searched: Vec<_> = searched.collect();
    let places = if searched.is_empty() { "its usual places".into() } else { searched.join(", ") };
    ModelError::Missing(format!(
        "Ollama has no model {name} in {places}. Run `ollama pull {name}`, or set OLLAMA_MODELS \
         to its folder. `jet models` lists those that Jet can use"
    ))
}

impl Entry<'_> {
    fn model(&self) -> Result<ExternalModel> {
        let layers = self.layers()?;
        let of_kind = |kind: &str| -> Vec<&Layer> {
            let media_type = format!("application/vnd.ollama.image.{kind}");
            layers.iter().filter(|layer| layer.media_type == media_type).collect()
        };
        let problem = match of_kind("model")[..] {
            _ if !of_kind("adapter").is_empty() => "it has an adapter, which Jet does not apply",
            [] => "it has no GGUF file on this machine",
            [model] => {
                return Ok(ExternalModel {
                    name: format!("{}{}", OllamaName::PREFIX, self.name),
                    parts: vec![self.file(model)?],
                    projector: of_kind("projector").first().map(|it| self.file(it)).transpose()?,
                });
            }
            _ => "it is split into parts, which llama.cpp cannot find under Ollama's names",
        };
        Err(ModelError::InvalidSpec(format!("cannot use Ollama's {}: {problem}", self.name)))
    }

    fn layers(&self) -> Result<Vec<Layer>> {
        let manifest = self.read(&self.manifest)?;
        let Some(mut variants) = manifest.manifests else {
            return Ok(manifest.layers.unwrap_or_default());
        };
        variants.retain(|variant| variant.runner.as_deref() != Some("mlx"));
        variants.sort_by_key(|variant| variant.runner.as_deref() != Some("llamacpp"));
        // Ollama pulls only the variant that it runs.
        let pulled = variants.into_iter().find_map(|variant| {
            variant.layers.or_else(|| self.read(&self.blob(&variant.digest?)?.0).ok()?.layers)
        });
        Ok(pulled.unwrap_or_default())
    }

    fn read(&self, path: &Path) -> Result<Manifest> {
        serde_json::from_slice(&fs_err::read(path)?)
            .map_err(|error| self.broken(&format!("{} is no manifest ({error})", path.display())))
    }

    /// Its path and its hash.
    fn blob(&self, digest: &str) -> Option<(PathBuf, String)> {
        let hash = digest.strip_prefix("sha256")?.strip_prefix([':', '-'])?;
        let path = self.folder.join("blobs").join(format!("sha256-{hash}"));
        is_hex(hash, 64).then(|| (path, hash.into()))
    }

    fn file(&self, layer: &Layer) -> Result<ExternalFile> {
        let blob = self.blob(&layer.digest);
        let (path, hash) = blob.ok_or_else(|| self.broken("a layer has no valid digest"))?;
        if size_of_file(&path) != Some(layer.size) {
            return Err(self.broken(&format!("{} is missing or unfinished", path.display())));
        }
        let digest = Some(Digest::Sha256(hash));
        Ok(ExternalFile { program: Program::Ollama, path, bytes: layer.size, digest })
    }

    fn broken(&self, problem: &str) -> ModelError {
        let name = &self.name;
        ModelError::Missing(format!(
            "cannot use Ollama's {name}: {problem}. Run `ollama pull {name}`"
        ))
    }
}
