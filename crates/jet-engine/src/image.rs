//! An image as a program hands it over.

/// The bytes of a PNG or JPEG file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// A name that the model sees, so that questions can refer to the image.
    pub id: Option<String>,
    /// `image/png` or `image/jpeg`. If given, the bytes must agree with it.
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
