//! One model's files in the cache folder of one revision of one repository.
//!
//! A file gets its final name only when it is whole and checked, so readers need no lock. Writers
//! hold the folder's lock, and look again once they have it.

use std::path::PathBuf;

use fs_err::{self as fs, File};

use crate::error::{ModelError, Result};
use crate::hub::{Listing, RemoteFile};
use crate::import::{Documents, Importer, Part, Quant, Weights, documents};
use crate::local::size_of_file;
use crate::partial::PartialFile;
use crate::source::Source;
use crate::store::Store;
use crate::verifier::{Digest, Verifier, read_hash};
use crate::writing::{require_space, with_lock};

pub(crate) struct Snapshot<'a> {
    store: &'a Store,
    folder: PathBuf,
    pub listing: Listing,
    pub source: Source,
    pub parts: Vec<Gguf>,
    pub projector: Option<Gguf>,
}

/// A GGUF file of the cache, whether it exists yet or not.
pub(crate) struct Gguf {
    pub path: PathBuf,
    /// `None` for a converted file.
    pub remote: Option<RemoteFile>,
}

impl Gguf {
    pub fn refuse_if_damaged(&self, verifier: Verifier, model: Option<&str>) -> Result<()> {
        if self.has_its_hash(verifier)? == Some(false) {
            let (path, model) = (self.path.clone(), model.map(str::to_owned));
            return Err(ModelError::Damaged { path, model });
        }
        Ok(())
    }

    pub fn is_present(&self) -> bool {
        let size = size_of_file(&self.path);
        self.remote.as_ref().map_or(size.is_some(), |remote| size == Some(remote.bytes))
    }

    /// `None` if the hash beside a converted file has been deleted.
    fn digest(&self) -> Option<Digest> {
        let beside = || read_hash(&self.path.with_added_extension("sha256")).map(Digest::Sha256);
        self.remote.as_ref().map(|remote| remote.digest.clone()).or_else(beside)
    }

    pub fn has_its_hash(&self, verifier: Verifier) -> Result<Option<bool>> {
        self.digest().map(|digest| verifier.matches(&self.path, &digest)).transpose()
    }

    pub fn record_hash(&self, verifier: Verifier) -> Result<()> {
        let Some(Digest::Sha256(hash)) = self.digest() else { return Ok(()) };
        verifier.record(&self.path, &hash)
    }
}

impl<'a> Snapshot<'a> {
    pub fn new(store: &'a Store, listing: Listing, quant: Option<&str>) -> Result<Self> {
        let (source, folder) = (Source::new(&listing, quant)?, listing.folder_in(&store.models));
        let file = |name: &str, remote| Gguf { path: folder.join(name), remote };
        let (parts, projector) = match &source {
            Source::Download { parts, projector } => {
                let fetched = |remote: &RemoteFile| file(&remote.path, Some(remote.clone()));
                (parts.iter().map(fetched).collect(), projector.as_ref().map(fetched))
            }
            Source::Convert { quant, .. } => {
                let name = listing.name();
                let projector = format!("mmproj-{name}-{}.gguf", quant.at_least_8_bits());
                let processors = [documents::PREPROCESSOR_CONFIG, documents::PROCESSOR_CONFIG];
                let has_projector = listing.paths().any(|path| processors.contains(&path));
                let projector = has_projector.then(|| file(&projector, None));
                (vec![file(&format!("{name}-{quant}.gguf"), None)], projector)
            }
        };
        Ok(Self { store, folder, listing, source, parts, projector })
    }

    pub fn only_projector(self) -> Self {
        Self { parts: Vec::new(), ..self }
    }

    pub fn is_complete(&self, with_projector: bool) -> bool {
        self.files(with_projector).all(Gguf::is_present)
    }

    /// Fetches or converts whatever is missing of the model called `name`, checks the files, and
    /// gives the projector's path.
    pub fn provide(
        &self,
        name: &str,
        with_projector: bool,
        verifier: Verifier,
    ) -> Result<Option<PathBuf>> {
        let present = || self.files(with_projector).filter(|file| file.is_present());
        if verifier.rehash {
            present().try_for_each(|file| self.remove_if_damaged(file, verifier))?;
        }
        if !self.is_complete(with_projector) {
            self.with_lock(|| self.add_missing(with_projector, verifier))?;
        }
        let verifier = Verifier { rehash: false, ..verifier };
        present().try_for_each(|file| file.refuse_if_damaged(verifier, Some(name)))?;
        let projector = self.projector.as_ref().filter(|it| with_projector && it.is_present());
        Ok(projector.map(|file| file.path.clone()))
    }

    fn files(&self, with_projector: bool) -> impl Iterator<Item = &Gguf> {
        self.parts.iter().chain(self.projector.as_ref().filter(|_| with_projector))
    }

    fn add_missing(&self, with_projector: bool, verifier: Verifier) -> Result<()> {
        let missing: Vec<_> = self.files(with_projector).filter(|it| !it.is_present()).collect();
        match &self.source {
            _ if missing.is_empty() => Ok(()),
            Source::Download { .. } => self.download(&missing, verifier),
            Source::Convert { weights, quant } => self.convert(weights, *quant, verifier),
        }
    }

    fn remove_if_damaged(&self, file: &Gguf, verifier: Verifier) -> Result<()> {
        if file.has_its_hash(verifier)? == Some(true) {
            return Ok(());
        }
        self.with_lock(|| {
            // Another process may have dealt with it meanwhile.
            if file.path.exists() && file.has_its_hash(verifier)? != Some(true) {
                tracing::warn!("{} is damaged: replacing it", file.path.display());
                fs::remove_file(&file.path)?;
            }
            Ok(())
        })
    }

    fn with_lock(&self, write: impl FnMut() -> Result<()>) -> Result<()> {
        with_lock(&self.folder, &format!("download of {}", self.listing.repository), write)
    }

    fn download(&self, files: &[&Gguf], verifier: Verifier) -> Result<()> {
        let files = files.iter().filter_map(|file| Some((file, file.remote.as_ref()?)));
        require_space(
            &self.folder,
            files.clone().map(|(file, remote)| (file.path.clone(), remote.bytes)),
        )?;
        for (file, remote) in files {
            self.fetch(remote, verifier)?;
            file.record_hash(verifier)?;
        }
        Ok(())
    }

    fn fetch(&self, file: &RemoteFile, verifier: Verifier) -> Result<PathBuf> {
        let path = self.folder.join(&file.path);
        self.store.hub.download(&self.listing, file, &path, verifier.progress).map(|()| path)
    }

    /// A copy of a checkpoint's file that has the right hash: another program's, or one that an
    /// earlier run left.
    fn find_copy(&self, file: &RemoteFile, verifier: Verifier) -> Result<Option<PathBuf>> {
        let folders = self.store.others.repository(&self.listing.repository);
        let mut copies = folders.iter().filter_map(|folder| folder.candidate(file));
        let copy = copies.find(|copy| copy.is_usable(Verifier { rehash: true, ..verifier }));
        let own = self.folder.join(&file.path);
        if own.is_file() && !file.digest.matches(&own, &verifier.reporter("Verifying", &own))? {
            fs::remove_file(&own)?;
        }
        Ok(copy.map(|copy| copy.path).or(own.is_file().then_some(own)))
    }

    fn convert(&self, shards: &[RemoteFile], quant: Quant, verifier: Verifier) -> Result<()> {
        let fetch = |file| self.fetch(file, verifier);
        // The small files show whether the model converts, before gigabytes are fetched.
        let mut documents = Documents::new();
        for file in documents::ALL.iter().filter_map(|name| self.listing.file(name)) {
            let path = self.find_copy(file, verifier)?.map_or_else(|| fetch(file), Ok)?;
            documents.insert(&file.path, fs::read(path)?);
        }
        let importer = Importer::new(self.listing.name(), &documents)?;
        // Made now even if nobody asked, because the weights are about to go. A stray preprocessor
        // file can promise a projector that a text model does not have.
        let outputs = self.files(importer.has_projector()).zip([Part::Model, Part::Projector]);
        let outputs: Vec<_> = outputs.filter(|(file, _)| !file.is_present()).collect();
        if outputs.is_empty() {
            return Ok(());
        }
        let copies = shards.iter().map(|file| Ok((self.find_copy(file, verifier)?, file)));
        let copies = copies.collect::<Result<Vec<_>>>()?;
        let downloads = copies.iter().filter(|(copy, _)| copy.is_none());
        let downloads = downloads.map(|(_, file)| (self.folder.join(&file.path), file.bytes));
        let sizes = outputs.iter().map(|(it, part)| (it.path.clone(), importer.size(*part, quant)));
        require_space(&self.folder, downloads.chain(sizes))?;

        let paths = copies.into_iter().map(|(copy, file)| copy.map_or_else(|| fetch(file), Ok));
        let mut weights =
            Weights::open(paths.map(|it| Ok(File::open(it?)?)).collect::<Result<_>>()?)?;
        for (file, part) in outputs {
            let checking = verifier.reporter("Checking the start of", &file.path);
            let mut out = PartialFile::open(&file.path, &checking)?;
            let progress = verifier.reporter("Converting to", &file.path);
            match importer.write(part, &mut weights, quant, out.length, &mut out, &progress) {
                Ok(()) => out.finish(&file.path).and_then(|()| file.record_hash(verifier))?,
                // The next run continues after a full disk, but would only fail again on bad weights.
                Err(error @ ModelError::Io(_)) => return Err(error),
                Err(error) => {
                    out.discard();
                    return Err(error);
                }
            }
        }
        drop(weights);
        let own = shards.iter().map(|file| self.folder.join(&file.path));
        Ok(own.filter(|path| path.is_file()).try_for_each(fs::remove_file)?)
    }
}
