//! What Jet knows by name and what the cache holds, found without the network.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::catalogue::CATALOGUE;
use crate::hub::Listing;
use crate::import::Quant;
use crate::local::size_of_file;
use crate::recipe::Recipe;
use crate::selection;
use crate::store::{LISTING_FILE, Store};

/// A model from the catalogue or the cache.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ListedModel {
    /// What [`ModelSpec::parse`](crate::ModelSpec::parse) takes.
    pub name: String,
    pub about: String,
    pub download_bytes: u64,
    /// `None` until the whole model is in the cache.
    pub cached: Option<CachedFile>,
    pub cached_projector: Option<CachedFile>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CachedFile {
    pub path: PathBuf,
    /// Of all its parts.
    pub bytes: u64,
}

impl CachedFile {
    fn find(parts: &[PathBuf]) -> Option<Self> {
        let bytes = parts.iter().map(|part| size_of_file(part)).sum::<Option<u64>>()?;
        Some(Self { path: parts.first()?.clone(), bytes })
    }
}

impl Store {
    /// Every named model, each followed by its other cached forms, then cached repositories.
    pub fn list(&self) -> Vec<ListedModel> {
        let mut models = Vec::new();
        for entry in CATALOGUE {
            let listing = entry.listing();
            models.extend(self.describe(entry.name, entry.about, &listing, None));
            if entry.fixed_quant.is_none() {
                let others = Quant::ALL.into_iter().filter(|quant| *quant != Quant::default());
                models.extend(self.cached_forms(entry.name, &listing, others));
            }
        }
        for listing in self.pinned_listings() {
            let builds = selection::models(&listing);
            let name = &listing.repository;
            models.extend(match builds.is_empty() {
                true => self.cached_forms(name, &listing, Quant::ALL),
                false => self.cached_forms(name, &listing, builds.iter().map(|build| &build.stem)),
            });
        }
        models
    }

    fn cached_forms(
        &self,
        name: &str,
        listing: &Listing,
        quants: impl IntoIterator<Item = impl ToString>,
    ) -> Vec<ListedModel> {
        let quants = quants.into_iter().map(|quant| quant.to_string());
        quants
            .filter_map(|quant| {
                self.describe(&format!("{name}:{quant}"), "", listing, Some(&quant))
            })
            .filter(|model| model.cached.is_some())
            .collect()
    }

    fn describe(
        &self,
        name: &str,
        about: &str,
        listing: &Listing,
        quant: Option<&str>,
    ) -> Option<ListedModel> {
        let recipe = Recipe::new(listing, quant).ok()?;
        let (parts, projector) = self.snapshot(listing, &drop).paths(&recipe);
        Some(ListedModel {
            name: name.into(),
            about: about.into(),
            download_bytes: recipe.download_bytes(),
            cached: CachedFile::find(&parts),
            cached_projector: CachedFile::find(projector.as_slice()),
        })
    }

    pub(crate) fn pinned_listings(&self) -> impl Iterator<Item = Listing> {
        let repositories = children(&self.models_folder()).into_iter().flat_map(|o| children(&o));
        repositories.filter_map(|path| Listing::from_json(&fs::read(path.join(LISTING_FILE)).ok()?))
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
