//! What Jet knows by name and what the cache and other programs hold, found without the network.

use std::path::PathBuf;

use serde::Serialize;
use strum::VariantNames;

use crate::catalogue::{CATALOGUE, Entry, Origin};
use crate::external::{self, ExternalModel, Program};
use crate::hub::Listing;
use crate::import::Quant;
use crate::local::size_of_file;
use crate::selection;
use crate::snapshot::Snapshot;
use crate::source::Source;
use crate::store::Store;

/// A model from the catalogue, the cache or another program's folder.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ListedModel {
    /// What [`ModelSpec::parse`](crate::ModelSpec::parse) takes.
    pub name: String,
    pub about: String,
    pub download_bytes: u64,
    /// `None` until the whole model is on this machine as GGUF.
    pub cached: Option<CachedFile>,
    pub cached_projector: Option<CachedFile>,
    /// The program that has the `cached` file, or else the safetensors to convert.
    pub held_by: Option<Program>,
    /// Why Jet cannot run it, and what to use instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl From<ExternalModel> for ListedModel {
    fn from(model: ExternalModel) -> Self {
        let copy = model.copy_needed();
        let about = copy.iter().flatten().flat_map(|needed| {
            ["runs from a copy in the cache"].into_iter().chain(needed.for_images.as_deref())
        });
        Self {
            about: about.collect::<Vec<_>>().join("; "),
            problem: copy.err(),
            cached: CachedFile::find(model.parts.iter().map(|part| &part.path)),
            cached_projector: CachedFile::find(model.projector.iter().map(|file| &file.path)),
            held_by: Some(model.parts[0].program),
            name: model.name,
            ..Self::default()
        }
    }
}

impl From<&Snapshot<'_>> for ListedModel {
    fn from(snapshot: &Snapshot) -> Self {
        Self {
            download_bytes: snapshot.source.download_bytes(),
            cached: CachedFile::find(snapshot.parts.iter().map(|part| &part.path)),
            cached_projector: CachedFile::find(snapshot.projector.iter().map(|file| &file.path)),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CachedFile {
    pub path: PathBuf,
    /// Of all its parts.
    pub bytes: u64,
}

impl CachedFile {
    fn find<'a>(mut parts: impl Iterator<Item = &'a PathBuf> + Clone) -> Option<Self> {
        let bytes = parts.clone().map(|part| size_of_file(part)).sum::<Option<u64>>()?;
        Some(Self { path: parts.next()?.clone(), bytes })
    }
}

impl Store {
    /// Every named model, each followed by its other cached forms, then cached repositories, then
    /// what other programs hold.
    pub fn list(&self) -> Vec<ListedModel> {
        let mut models = Vec::new();
        for entry in CATALOGUE {
            models.extend(self.describe(entry));
            if let Origin::Converted(_) = entry.origin {
                let others =
                    Quant::VARIANTS.iter().filter(|it| **it != Quant::default().to_string());
                models.extend(others.filter_map(|it| self.cached(entry.name, entry.listing(), it)));
            }
        }
        for listing in self.pinned_listings() {
            let variants = selection::models(listing.paths());
            let stems: Vec<_> = variants.iter().map(|variant| variant.stem.as_str()).collect();
            let quants = if stems.is_empty() { Quant::VARIANTS } else { &stems };
            let cached = |quant| self.cached(&listing.repository, listing.clone(), quant);
            models.extend(quants.iter().copied().filter_map(cached));
        }
        let external = self.others.gguf_models().into_iter().map(ListedModel::from);
        for model in self.external_checkpoints().chain(external) {
            // The cache's own file answers to a name that both have.
            let converted = format!("{}:{}", model.name, Quant::default());
            if !models.iter().any(|own| own.name == model.name || own.name == converted) {
                models.push(model);
            }
        }
        models
    }

    /// Another program's files are taken on trust here. Using them checks their hashes.
    fn describe(&self, entry: &Entry) -> Option<ListedModel> {
        let snapshot = Snapshot::new(self, entry.listing(), None).ok()?;
        let external = || {
            let (folders, source) = (self.others.repository(entry.repository), &snapshot.source);
            let Source::Convert { weights, .. } = source else {
                return Some(external::pinned_model(&folders, source, |_| true, true)?.into());
            };
            let find = |file| folders.iter().find_map(|folder| folder.candidate(file));
            let files = weights.iter().map(find).collect::<Option<Vec<_>>>()?;
            Some(ListedModel { held_by: Some(files.first()?.program), ..Default::default() })
        };
        let own = ListedModel::from(&snapshot);
        let model = own.cached.is_none().then(external).flatten().unwrap_or(own);
        Some(ListedModel { name: entry.name.into(), about: entry.about.into(), ..model })
    }

    fn cached(&self, name: &str, listing: Listing, quant: &str) -> Option<ListedModel> {
        let model = ListedModel::from(&Snapshot::new(self, listing, Some(quant)).ok()?);
        model.cached.is_some().then(|| ListedModel { name: format!("{name}:{quant}"), ..model })
    }

    /// The repositories without a name that convert with no download.
    fn external_checkpoints(&self) -> impl Iterator<Item = ListedModel> {
        let is_named =
            |name: &str| CATALOGUE.iter().any(|it| it.repository.eq_ignore_ascii_case(name));
        self.others.repositories().into_iter().filter_map(move |folders| {
            let mut unnamed = folders.into_iter().filter(|folder| !is_named(&folder.name));
            let found = unnamed.find(|folder| folder.has_checkpoint())?;
            let held_by = Some(found.program);
            Some(ListedModel { name: found.name, held_by, ..Default::default() })
        })
    }
}
