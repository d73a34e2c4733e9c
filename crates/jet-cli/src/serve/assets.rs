//! `assets`, the System One SDK's form of images: an object from a placeholder, which the state
//! and questions may mention, to base64 data or to the name of a multipart part.

use std::fmt;

use jet_core::{Error, ErrorCode};
use jet_engine::Image;
use jet_formats::ImageLoader;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::multipart::Parts;

pub struct Assets(Vec<(String, Asset)>);

#[derive(Deserialize)]
#[serde(expecting = "an object with `part` or `data_base64`")]
struct Asset {
    part: Option<String>,
    data_base64: Option<String>,
}

impl Assets {
    pub fn read(json: Option<&RawValue>, max_images: usize) -> Result<Self, Error> {
        let Some(json) = json else { return Ok(Self(Vec::new())) };
        let entries = json
            .deserialize_map(FirstEntries(max_images.saturating_add(1)))
            .map_err(|cause| Error::new(ErrorCode::InvalidRequest, format!("assets: {cause}")))?;
        if entries.len() > max_images {
            let message = format!("assets: more than {max_images} images; raise --max-images");
            return Err(Error::new(ErrorCode::LimitExceeded, message));
        }
        Ok(Self(entries))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The request with the SDK's random placeholders replaced, if it has any. Left in the prompt,
    /// they would change the answer from one call to the next.
    pub fn with_stable_names(&self, json: &[u8]) -> Option<String> {
        let mut renamed: Option<String> = None;
        for (index, (placeholder, _)) in self.0.iter().enumerate() {
            if let Some(name) = stable_name(placeholder, index) {
                let text = renamed.as_deref().or_else(|| str::from_utf8(json).ok())?;
                renamed = Some(text.replace(placeholder, &name));
            }
        }
        renamed
    }

    pub fn load(self, parts: &Parts, loader: &ImageLoader) -> Result<Vec<Image>, Error> {
        let images = self.0.into_iter().enumerate().map(|(index, (placeholder, asset))| {
            let id = stable_name(&placeholder, index).unwrap_or(placeholder);
            let place = format!("assets[{:?}]", &id[..id.floor_char_boundary(60)]);
            let bytes = asset.bytes(parts, loader).map_err(|error| error.at(place))?;
            Ok(Image::new(bytes).id(id))
        });
        images.collect()
    }
}

impl Asset {
    fn bytes(self, parts: &Parts, loader: &ImageLoader) -> Result<Vec<u8>, Error> {
        let invalid = |message| Error::new(ErrorCode::InvalidImage, message);
        match (self.part, self.data_base64) {
            (Some(name), _) => (parts.get(name.as_str()).map(|bytes| bytes.to_vec()))
                .ok_or_else(|| invalid("the multipart body has no part of that name")),
            (None, Some(data)) => Ok(loader.load_inline(&data)?.bytes),
            (None, None) => Err(invalid("expected `part` or `data_base64`")),
        }
    }
}

/// `image 1`, `image 2` and so on, for placeholders of the form `<image:32 hex digits>`.
fn stable_name(placeholder: &str, index: usize) -> Option<String> {
    let digits = placeholder.strip_prefix("<image:")?.strip_suffix('>')?;
    (digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .then(|| format!("image {}", index + 1))
}

/// Keeps an object's first entries in order, so that a huge one costs no memory.
struct FirstEntries(usize);

impl<'de> Visitor<'de> for FirstEntries {
    type Value = Vec<(String, Asset)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object from placeholder to image")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            if entries.len() < self.0 {
                entries.push(entry);
            }
        }
        Ok(entries)
    }
}
