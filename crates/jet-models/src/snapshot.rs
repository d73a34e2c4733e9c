//! The cache folder of one revision of one repository.
//!
//! A file gets its final name only when it is whole and checked, so readers need no lock. Writers
//! hold the folder's lock, and look again once they have it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::Progress;
use crate::digest::Digest;
use crate::error::{ModelError, Result};
use crate::hashes::{Hashes, Reading};
use crate::hub::{Hub, Listing, RemoteFile};
use crate::import::{Documents, Importer, Output, Part, Quant, Weights};
use crate::in_place::OtherFolders;
use crate::local::{self, size_of_file, with_suffix};
use crate::partial::PartialFile;
use crate::recipe::Recipe;

pub(crate) struct Snapshot<'a> {
    pub folder: PathBuf,
    pub listing: &'a Listing,
    pub hub: &'a Hub,
    pub others: &'a OtherFolders,
    pub hashes: Hashes,
    pub progress: &'a dyn Fn(Progress),
}

/// A GGUF file that a recipe yields.
struct Product<'a> {
    path: PathBuf,
    /// `None` for a converted file.
    remote: Option<&'a RemoteFile>,
}

impl Product<'_> {
    fn is_present(&self) -> bool {
        size_of_file(&self.path).is_some_and(|size| self.remote.is_none_or(|r| r.bytes == size))
    }

    /// `None` if the hash beside a converted file has been deleted.
    fn digest(&self) -> Option<Digest> {
        match self.remote {
            Some(remote) => Some(remote.digest.clone()),
            None => local::read_hash(&with_suffix(&self.path, ".sha256")).map(Digest::Sha256),
        }
    }
}

impl Snapshot<'_> {
    /// The paths of the model's parts and of its projector, whether they exist yet or not.
    pub fn paths(&self, recipe: &Recipe) -> (Vec<PathBuf>, Option<PathBuf>) {
        let (parts, projector) = self.products(recipe);
        (parts.into_iter().map(|part| part.path).collect(), projector.map(|file| file.path))
    }

    pub fn is_complete(&self, recipe: &Recipe, with_projector: bool) -> bool {
        self.wanted(recipe, with_projector).all(|file| file.is_present())
    }

    /// Fetches or converts whatever is missing.
    pub fn complete(&self, recipe: &Recipe, with_projector: bool) -> Result<()> {
        if self.is_complete(recipe, with_projector) {
            return Ok(());
        }
        let _lock = self.lock()?;
        match recipe {
            _ if self.is_complete(recipe, with_projector) => Ok(()),
            Recipe::Convert { weights, quant } => self.convert(weights, *quant),
            Recipe::Download { .. } => {
                let files = || self.wanted(recipe, with_projector).filter_map(|file| file.remote);
                self.require_space(files(), [])?;
                let mut missing = self.wanted(recipe, with_projector).filter(|it| !it.is_present());
                missing.try_for_each(|product| {
                    product.remote.map(|file| self.fetch(file)).transpose()?;
                    self.note_as_sound(&product)
                })
            }
        }
    }

    /// Reads the cached files in full and removes those that have changed.
    pub fn remove_damaged(&self, recipe: &Recipe, with_projector: bool) -> Result<()> {
        for product in self.wanted(recipe, with_projector).filter(Product::is_present) {
            let is_sound = || Ok(self.has_its_hash(&product, Reading::Always)? == Some(true));
            let path = &product.path;
            if !is_sound()? {
                let _lock = self.lock()?;
                // Another process may have dealt with it meanwhile.
                if path.exists() && !is_sound()? {
                    tracing::warn!("{} is damaged: replacing it", path.display());
                    fs::remove_file(path).map_err(ModelError::io("remove", path))?;
                }
            }
        }
        Ok(())
    }

    /// Reads only the files that have been touched since they were last hashed.
    pub fn refuse_damaged(&self, recipe: &Recipe, with_projector: bool, name: &str) -> Result<()> {
        let mut present = self.wanted(recipe, with_projector).filter(Product::is_present);
        present.try_for_each(|product| self.refuse_if_damaged(product, Some(name)))
    }

    /// The same for one file, which lies at `inside` in this folder.
    pub fn refuse_damaged_file(&self, inside: &Path) -> Result<()> {
        let remote = self.listing.files.iter().find(|file| Path::new(&file.path) == inside);
        self.refuse_if_damaged(Product { path: self.folder.join(inside), remote }, None)
    }

    fn refuse_if_damaged(&self, product: Product, model: Option<&str>) -> Result<()> {
        match self.has_its_hash(&product, Reading::IfChanged)? {
            Some(false) => {
                Err(ModelError::Damaged { path: product.path, model: model.map(str::to_owned) })
            }
            _ => Ok(()),
        }
    }

    fn has_its_hash(&self, product: &Product, reading: Reading) -> Result<Option<bool>> {
        let matches = |digest| self.hashes.confirm(&product.path, &digest, reading, self.progress);
        product.digest().map(matches).transpose()
    }

    fn note_as_sound(&self, product: &Product) -> Result<()> {
        match product.digest() {
            Some(Digest::Sha256(hash)) => self.hashes.note(&product.path, &hash),
            _ => Ok(()),
        }
    }

    fn wanted<'r>(
        &self,
        recipe: &'r Recipe,
        with_projector: bool,
    ) -> impl Iterator<Item = Product<'r>> {
        let (parts, projector) = self.products(recipe);
        parts.into_iter().chain(projector.filter(|_| with_projector))
    }

    fn products<'r>(&self, recipe: &'r Recipe) -> (Vec<Product<'r>>, Option<Product<'r>>) {
        let fetched = |file: &'r RemoteFile| Product {
            path: self.folder.join(&file.path),
            remote: Some(file),
        };
        let converted = |path| Product { path, remote: None };
        match recipe {
            Recipe::Download { parts, projector } => {
                (parts.iter().map(fetched).collect(), projector.as_ref().map(fetched))
            }
            Recipe::Convert { quant, .. } => {
                let has_projector = [Documents::PREPROCESSOR_CONFIG, Documents::PROCESSOR_CONFIG]
                    .iter()
                    .any(|name| self.listing.file(name).is_some());
                let projector = has_projector.then(|| converted(self.projector_path(*quant)));
                (vec![converted(self.model_path(*quant))], projector)
            }
        }
    }

    fn model_path(&self, quant: Quant) -> PathBuf {
        self.folder.join(format!("{}-{quant}.gguf", self.listing.name()))
    }

    fn projector_path(&self, quant: Quant) -> PathBuf {
        self.folder.join(format!("mmproj-{}-{}.gguf", self.listing.name(), quant.at_least_8_bits()))
    }

    /// The system releases the lock when the file closes or the process dies.
    fn lock(&self) -> Result<File> {
        let path = self.folder.join(".lock");
        let lock = || {
            local::create_parent(&path)?;
            let file = File::create(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    tracing::info!("waiting for another download of {}", self.listing.repository);
                    file.lock()?;
                }
                other => other?,
            }
            Ok(file)
        };
        lock().map_err(ModelError::io(
            "write to the model cache (JET_HOME moves it) at",
            &self.folder,
        ))
    }

    /// Checks that the disk can take what is missing of the downloads, and of the files with these
    /// paths and sizes.
    fn require_space<'f>(
        &self,
        downloads: impl Iterator<Item = &'f RemoteFile>,
        others: impl IntoIterator<Item = (PathBuf, u64)>,
    ) -> Result<()> {
        let files = downloads.map(|file| (self.folder.join(&file.path), file.bytes)).chain(others);
        let missing = files.map(|(path, bytes)| {
            let held = size_of_file(&path).or_else(|| size_of_file(&PartialFile::path(&path)));
            bytes.saturating_sub(held.unwrap_or(0))
        });
        local::require_space(&self.folder, missing.fold(0, u64::saturating_add))
    }

    fn fetch(&self, file: &RemoteFile) -> Result<PathBuf> {
        let path = self.folder.join(&file.path);
        if size_of_file(&path) != Some(file.bytes) {
            self.hub.download(self.listing, file, &path, self.progress)?;
        }
        Ok(path)
    }

    /// Like `fetch`, but does not trust a source file left by an earlier run.
    fn fetch_source(&self, file: &RemoteFile) -> Result<PathBuf> {
        let path = self.folder.join(&file.path);
        if path.is_file() && !file.digest.matches(&path, &self.reporter("Verifying", &path))? {
            fs::remove_file(&path).map_err(ModelError::io("remove", &path))?;
        }
        self.fetch(file)
    }

    /// Another program's copy of a source file, if it has the right hash.
    fn borrow_source(&self, file: &RemoteFile) -> Option<PathBuf> {
        let folders = self.others.repository(&self.listing.repository);
        let mut copies = folders.iter().filter_map(|folder| folder.lookalike(file));
        let copy = copies.find(|copy| copy.passes(&self.hashes, Reading::Always, self.progress));
        copy.map(|copy| copy.path)
    }

    fn convert(&self, sources: &[RemoteFile], quant: Quant) -> Result<()> {
        // The small files show whether the model converts, before gigabytes are fetched.
        let documents = Documents::gather(|name| {
            let Some(file) = self.listing.file(name) else { return Ok(None) };
            let path = self.borrow_source(file).map_or_else(|| self.fetch_source(file), Ok)?;
            fs::read(&path).map(Some).map_err(ModelError::io("read", &path))
        })?;
        let importer = Importer::new(self.listing.name(), &documents)?;
        // A stray preprocessor file can promise a projector that a text model does not have.
        if !importer.has_projector() && self.model_path(quant).is_file() {
            return Ok(());
        }
        let mut outputs = vec![(Part::Model, self.model_path(quant), quant)];
        // Made now even if nobody asked, because the weights are about to go.
        if importer.has_projector() {
            outputs.push((Part::Projector, self.projector_path(quant), quant.at_least_8_bits()));
        }
        outputs.retain(|(_, path, _)| !path.is_file());
        let sizes =
            outputs.iter().map(|(part, path, quant)| (path.clone(), importer.size(*part, *quant)));
        let sources: Vec<_> = sources.iter().map(|file| (file, self.borrow_source(file))).collect();
        let downloads = sources.iter().filter(|(_, copy)| copy.is_none()).map(|(file, _)| *file);
        self.require_space(downloads, sizes)?;

        let paths = sources
            .iter()
            .map(|(file, copy)| copy.clone().map_or_else(|| self.fetch_source(file), Ok));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let files = paths.iter().map(|path| File::open(path).map_err(ModelError::io("read", path)));
        let mut weights = Weights::open(files.collect::<Result<_>>()?)?;
        for (part, path, quant) in outputs {
            let mut file =
                PartialFile::open(&path, &self.reporter("Checking the start of", &path))?;
            let out = Output { held: file.length(), writer: &mut file };
            let progress = self.reporter("Converting to", &path);
            match importer.write(part, &mut weights, quant, out, &progress) {
                Ok(()) => {
                    file.finish()?;
                    self.note_as_sound(&Product { path: path.clone(), remote: None })?;
                }
                // The next run continues after a full disk, but would only fail again on bad weights.
                Err(error @ ModelError::Io { .. }) => return Err(error),
                Err(error) => {
                    file.discard();
                    return Err(error);
                }
            }
        }
        drop(weights);
        let own = sources.iter().map(|(file, _)| self.folder.join(&file.path));
        own.filter(|path| path.is_file())
            .try_for_each(|path| fs::remove_file(&path).map_err(ModelError::io("remove", &path)))
    }

    fn reporter(&self, verb: &'static str, path: &Path) -> impl Fn(u64, u64) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        move |done, total| (self.progress)(Progress::new(verb, &name, done, total))
    }
}
