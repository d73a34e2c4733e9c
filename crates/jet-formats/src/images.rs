//! From the entries of a request's `images` to their bytes.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use jet_core::{Error, ErrorCode, Image, ImageLimits};
use serde::Deserialize;
use serde_json::Value;

use crate::confinement::Confinement;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Clone, Debug)]
pub struct ImageLoader {
    limits: ImageLimits,
    /// Where relative paths start. With none, every path is refused.
    folder: Option<PathBuf>,
    confinement: Option<Confinement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: Option<String>,
    source: Source,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
enum Source {
    Path { path: PathBuf, media_type: Option<String> },
    Base64 { data: String, media_type: Option<String> },
}

impl ImageLoader {
    /// For a server, whose clients must not read its files.
    pub fn inline_only(limits: ImageLimits) -> Self {
        Self { limits, folder: None, confinement: None }
    }

    pub fn with_folder(folder: impl Into<PathBuf>, limits: ImageLimits) -> Self {
        Self { limits, folder: Some(folder.into()), confinement: None }
    }

    #[must_use]
    pub fn confined(self, confinement: Option<Confinement>) -> Self {
        Self { confinement, ..self }
    }

    /// Checks the count before it reads anything, and each size before it reads that image.
    pub fn load(&self, entries: &[Value]) -> Result<Vec<Image>, Error> {
        self.limits.check_count("images", entries.len())?;
        let load = |(index, entry)| self.load_one(entry).map_err(|e| e.in_item("images", index));
        entries.iter().enumerate().map(load).collect()
    }

    fn load_one(&self, entry: &Value) -> Result<Image, Error> {
        let shape = r#"expected base64, a data URL or {"source":{"type":"path","path":…}}"#;
        let mut entry = match entry {
            Value::String(text) => return self.load_inline(text),
            Value::Object(_) => entry.clone(),
            _ => return Err(invalid(shape)),
        };
        if let Some(Value::String(kind)) = entry.pointer_mut("/source/type") {
            kind.make_ascii_lowercase();
        }
        let Entry { id, source } = serde_json::from_value(entry)
            .map_err(|cause| invalid(format!("{}; {shape}", shortened(&cause.to_string()))))?;
        let (mut image, media_type) = match source {
            Source::Path { path, media_type } => (Image::new(self.read_file(&path)?), media_type),
            Source::Base64 { data, media_type } => (self.load_inline(&data)?, media_type),
        };
        (image.id, image.media_type) = (id, media_type.or(image.media_type));
        Ok(image)
    }

    /// Reads bare base64 or a data URL.
    pub fn load_inline(&self, text: &str) -> Result<Image, Error> {
        if text.starts_with("http://") || text.starts_with("https://") {
            return Err(invalid("Jet does not fetch URLs; send the image as base64 or a path"));
        }
        let (media_type, data) = match text.strip_prefix("data:") {
            None => (None, text),
            Some(url) => {
                let (kind, data) = url
                    .split_once(";base64,")
                    .ok_or_else(|| invalid("expected a data URL like data:image/png;base64,…"))?;
                (kind.split(';').next().filter(|kind| !kind.is_empty()), data)
            }
        };
        // `base64` wraps its lines, and some clients send the URL-safe alphabet.
        let digits = data.bytes().filter(|byte| !byte.is_ascii_whitespace());
        self.limits
            .check_size((digits.clone().filter(|&byte| byte != b'=').count() * 3 / 4) as u64)?;
        let standard = |byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        };
        let bytes = BASE64.decode(digits.map(standard).collect::<Vec<_>>()).map_err(|cause| {
            let hint = r#"a file is given as {"source":{"type":"path","path":…}}"#;
            invalid(format!("not valid base64 ({cause}); {hint}"))
        })?;
        let mut image = Image::new(bytes);
        image.media_type = media_type.map(str::to_owned);
        Ok(image)
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let Some(folder) = &self.folder else {
            return Err(invalid("paths are not accepted here; send the image as base64"));
        };
        let mut path = folder.join(path);
        if let Some(folders) = &self.confinement {
            path = folders.find(&path).map_err(|cause| invalid(shortened(&cause.to_string())))?;
        }
        let shown = shortened(&path.to_string_lossy());
        let unreadable = |cause| invalid(format!("cannot read {shown}: {cause}"));
        // Asked before opening: to open a named pipe is to wait for its writer.
        let metadata = fs::metadata(&path).map_err(unreadable)?;
        if !metadata.is_file() {
            let what = if metadata.is_dir() { "a folder" } else { "a device, pipe or socket" };
            return Err(invalid(format!("{shown} is {what}; expected an image file")));
        }
        self.limits.check_size(metadata.len())?;
        let mut bytes = Vec::new();
        let most = self.limits.max_bytes.saturating_add(1);
        File::open(&path).and_then(|f| f.take(most).read_to_end(&mut bytes)).map_err(unreadable)?;
        self.limits.check_size(bytes.len() as u64)?;
        Ok(bytes)
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidImage, message)
}

/// Image data in the wrong field must not come back whole in the message.
fn shortened(text: &str) -> String {
    let end = text.floor_char_boundary(300);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
