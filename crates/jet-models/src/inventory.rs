//! What Jet knows by name and what the cache and other programs hold, found without the network.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use crate::catalogue::{CATALOGUE, Entry};
use crate::hub::Listing;
use crate::import::Quant;
use crate::in_place::{self, HeldModel, Program};
use crate::local::{children, size_of_file};
use crate::recipe::Recipe;
use crate::selection;
use crate::store::{LISTING_FILE, Store};

/// A model from the catalogue, the cache or another program's folder.
#[derive(Clone, Debug, Serialize)]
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
}

impl ListedModel {
    fn held(name: String, program: Program) -> Self {
        let (about, held_by) = (String::new(), Some(program));
        Self { name, about, download_bytes: 0, cached: None, cached_projector: None, held_by }
    }
}

impl From<HeldModel> for ListedModel {
    fn from(model: HeldModel) -> Self {
        let parts: Vec<_> = model.parts().map(|part| part.path.clone()).collect();
        Self {
            cached: CachedFile::find(&parts),
            cached_projector: model.projector.and_then(|file| CachedFile::find(&[file.path])),
            ..Self::held(model.name, model.first.program)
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
    fn find(parts: &[PathBuf]) -> Option<Self> {
        let bytes = parts.iter().map(|part| size_of_file(part)).sum::<Option<u64>>()?;
        Some(Self { path: parts.first()?.clone(), bytes })
    }
}

impl Store {
    /// Every named model, each followed by its other cached forms, then cached repositories, then
    /// what other programs hold.
    pub fn list(&self) -> Vec<ListedModel> {
        let mut models = Vec::new();
        for entry in CATALOGUE {
            let listing = entry.listing();
            let described = self.describe(entry.name, entry.about, &listing, None);
            models.extend(described.map(|model| match model.cached {
                Some(_) => model,
                None => self.describe_held(entry).unwrap_or(model),
            }));
            if entry.fixed_quant.is_none() {
                let others = Quant::ALL.into_iter().filter(|quant| *quant != Quant::default());
                models.extend(self.cached_forms(entry.name, &listing, others));
            }
        }
        for listing in self.pinned_listings() {
            let builds = selection::models(listing.paths());
            let name = &listing.repository;
            models.extend(match builds.is_empty() {
                true => self.cached_forms(name, &listing, Quant::ALL),
                false => self.cached_forms(name, &listing, builds.iter().map(|build| &build.stem)),
            });
        }
        let held = self.others.gguf_models().into_iter().map(ListedModel::from);
        for model in self.held_checkpoints().chain(held) {
            // The cache's own file answers to a name that both have.
            let converted = format!("{}:{}", model.name, Quant::default());
            if !models.iter().any(|own| own.name == model.name || own.name == converted) {
                models.push(model);
            }
        }
        models
    }

    /// A named model whose files another program seems to have. Using it checks their hashes.
    fn describe_held(&self, entry: &Entry) -> Option<ListedModel> {
        let folders = self.others.repository(entry.repository);
        let recipe = Recipe::new(&entry.listing(), None).ok()?;
        let model = match &recipe {
            Recipe::Download { .. } => {
                in_place::pinned_model(&folders, entry.name, &recipe, |_| true, true)?.into()
            }
            Recipe::Convert { weights, .. } => {
                let find = |file| folders.iter().find_map(|folder| folder.lookalike(file));
                let files = weights.iter().map(find).collect::<Option<Vec<_>>>()?;
                ListedModel::held(entry.name.into(), files.first()?.program)
            }
        };
        Some(ListedModel { about: entry.about.into(), ..model })
    }

    /// The repositories without a name that convert with no download.
    fn held_checkpoints(&self) -> impl Iterator<Item = ListedModel> {
        let is_named =
            |name: &str| CATALOGUE.iter().any(|it| it.repository.eq_ignore_ascii_case(name));
        self.others.repositories().into_iter().filter_map(move |folders| {
            let held = folders.into_iter().find(|it| !is_named(&it.name) && it.has_checkpoint())?;
            Some(ListedModel::held(held.name, held.program))
        })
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
            held_by: None,
        })
    }

    pub(crate) fn pinned_listings(&self) -> impl Iterator<Item = Listing> {
        let repositories = children(&self.models_folder()).into_iter().flat_map(|o| children(&o));
        repositories.filter_map(|path| Listing::from_json(&fs::read(path.join(LISTING_FILE)).ok()?))
    }
}
