//! Opening the input, and loading the images that its rows name.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jet_engine::{EngineConfig, Error, Image};
use jet_formats::{ImageLimits, ImageLoader, LoadedImage, ReadOptions, Rows};
use serde_json::Value;

use crate::stream::Stream;

/// An opened input.
pub struct Input {
    pub rows: Rows<Box<dyn Read + Send>>,
    pub options: ReadOptions,
    /// What messages call it.
    pub name: String,
    /// Where its images' relative paths start.
    pub folder: PathBuf,
    /// Its length, if it is a regular file and not a stream.
    pub length: Option<u64>,
}

impl Input {
    /// With no path, it is standard input.
    pub fn open(path: Option<&Path>, options: ReadOptions) -> anyhow::Result<Self> {
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        let open = || {
            let (source, length) = open_source(path)?;
            anyhow::Ok((Rows::open(source, options.clone())?, length))
        };
        let (rows, length) = open().with_context(|| format!("cannot read {name}"))?;
        // `<(command)` and /dev/stdin have no folder that images could be in.
        let folder = path.filter(|_| length.is_some()).and_then(Path::parent);
        let folder = folder.unwrap_or(Path::new("")).into();
        let mut input = Self { rows, options, name, folder, length };
        if length.is_some() {
            input.check_start()?;
        }
        Ok(input)
    }

    /// Refuses an input that is not text. On a stream this waits for the first bytes.
    pub fn check_start(&mut self) -> anyhow::Result<()> {
        self.rows.check_start().with_context(|| format!("cannot read {}", self.name))
    }
}

fn open_source(path: Option<&Path>) -> anyhow::Result<(Box<dyn Read + Send>, Option<u64>)> {
    let (source, metadata): (Box<dyn Read + Send>, _) = match path {
        Some(path) => {
            ensure!(!path.is_dir(), "it is a folder");
            let file = File::open(path)?;
            let metadata = file.metadata();
            (Box::new(file), metadata)
        }
        None => {
            if io::stdin().is_terminal() {
                tracing::info!("Reading from the terminal; --input FILE reads a file");
            }
            let handle = same_file::Handle::stdin();
            (Box::new(io::stdin()), handle.and_then(|handle| handle.as_file().metadata()))
        }
    };
    Ok(match metadata {
        Ok(metadata) if metadata.is_file() => (source, Some(metadata.len())),
        _ => (Box::new(Stream::new(source)?), None),
    })
}

/// The limits that are checked before an image is read.
pub fn image_limits(config: &EngineConfig) -> ImageLimits {
    ImageLimits { max_images: config.max_images, max_bytes: config.max_image_bytes }
}

/// The entries of a request's `images`, as the engine takes them.
pub fn load_images(loader: &ImageLoader, entries: &[Value]) -> Result<Vec<Image>, Error> {
    let for_engine = |LoadedImage { bytes, id, media_type }| {
        let mut image = Image::new(bytes);
        (image.id, image.media_type) = (id, media_type);
        image
    };
    Ok(loader.load(entries)?.into_iter().map(for_engine).collect())
}
