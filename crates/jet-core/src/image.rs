//! An image as it is handed over, and the limits that it is held to before it is decoded.

use crate::{Error, Setting, failure};

/// The bytes of a PNG, JPEG, WebP, GIF, BMP or TIFF file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// A name that the model sees, so that questions can refer to the image.
    pub id: Option<String>,
    /// Such as `image/png`. If given, the bytes must agree with it.
    pub media_type: Option<String>,
}

impl Image {
    /// An image with no id, whose type is read from its bytes.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), id: None, media_type: None }
    }

    /// Sets the name that the model sees.
    #[must_use]
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Sets the type that the bytes must have.
    #[must_use]
    pub fn media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }
}

/// Checked by whoever reads images, before their bytes are read, and again by the engine.
#[derive(Debug, Clone, Copy)]
pub struct ImageLimits {
    pub max_images: usize,
    /// For each image, as a file.
    pub max_bytes: u64,
}

impl ImageLimits {
    /// `field` is where the request lists its images.
    pub fn check_count(&self, field: &str, count: usize) -> Result<(), Error> {
        let most = self.max_images as u64;
        check(count as u64, "images", most, Setting::MaxImages).map_err(|it| it.in_field(&[field]))
    }

    pub fn check_size(&self, bytes: u64) -> Result<(), Error> {
        check(bytes, "bytes", self.max_bytes, Setting::MaxImageBytes)
    }
}

fn check(found: u64, unit: &str, most: u64, setting: Setting) -> Result<(), Error> {
    if found <= most {
        return Ok(());
    }
    let error = failure!(LimitExceeded, "{found} {unit}, but the limit is {most} (", setting, ")");
    Err(error.past_limit(most))
}
