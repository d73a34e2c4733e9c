//! Fits a request's images to the model, and remembers the last request's.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ::image::{RgbImage, imageops};
use jet_core::{Error, ErrorCode};
pub(crate) use jet_llama::Picture;
use jet_llama::{LlamaRuntime, Model, Projector};
use sha2::{Digest, Sha256};

use crate::{EngineConfig, Image, hardware, image_decoding};

/// No projector makes an embedding of more pixels than this, so larger images are reduced here,
/// where it is much quicker than in mtmd.
const MOST_PIXELS_PER_TOKEN: f64 = 96.0 * 96.0;

pub(crate) struct Gallery {
    projector: Arc<Projector>,
    config: EngineConfig,
    /// They hold their embeddings, so a stream of frames encodes a repeated one once.
    last_request: Mutex<Vec<Arc<Picture>>>,
}

impl Gallery {
    pub fn load(path: &Path, model: &Arc<Model>, config: &EngineConfig) -> Result<Self, Error> {
        let (threads, cap) = (hardware::threads(config), config.image_token_cap());
        let name_the_flag = |error: Error| match error.message().contains("image_min_pixels") {
            true => error.at(format_args!("--image-max-tokens {cap} is too few for this model")),
            false => error,
        };
        let projector =
            Projector::load(path, model.clone(), threads, cap).map_err(name_the_flag)?;
        let projector = Arc::new(projector);
        Ok(Self { projector, config: config.clone(), last_request: Mutex::default() })
    }

    pub fn lay_out(&self, images: &[Image]) -> Result<Vec<Arc<Picture>>, Error> {
        let (count, most) = (images.len(), self.config.max_images);
        if count > most {
            let message = format!("images: {count} images, but the limit is {most} (--max-images)");
            return Err(Error::new(ErrorCode::LimitExceeded, message));
        }
        let last_request = || self.last_request.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last_request().clone();
        let mut pictures = Vec::new();
        for (index, image) in images.iter().enumerate() {
            let picture = self.picture(image, known.iter().chain(&pictures));
            pictures.push(picture.map_err(|error| error.at(format_args!("images[{index}]")))?);
        }
        last_request().clone_from(&pictures);
        Ok(pictures)
    }

    fn picture<'a>(
        &self,
        image: &Image,
        mut known: impl Iterator<Item = &'a Arc<Picture>>,
    ) -> Result<Arc<Picture>, Error> {
        let (size, most) = (image.bytes.len() as u64, self.config.max_image_bytes);
        if size > most {
            let message = format!("{size} bytes, but the limit is {most} (--max-image-bytes)");
            return Err(Error::new(ErrorCode::LimitExceeded, message));
        }
        let media_type = image.media_type.as_deref();
        let hash = std::array::from_fn({
            let digest = Sha256::digest(&image.bytes);
            move |byte| digest[byte]
        });
        // Decoding comes first even for known bytes, since it also checks the media type.
        let rgb = image_decoding::decode(&image.bytes, media_type, self.config.max_image_pixels)?;
        if let Some(picture) = known.find(|picture| picture.hash() == hash) {
            return Ok(picture.clone());
        }
        let pixels = RgbImage::from_raw(rgb.width, rgb.height, rgb.pixels)
            .ok_or_else(|| Error::new(ErrorCode::InvalidImage, "the image has too few pixels"))?;
        self.within_cap(hash, &pixels).map(Arc::new)
    }

    /// mtmd applies the cap only loosely, and not at all to some models that tile an image.
    fn within_cap(&self, hash: [u8; 16], pixels: &RgbImage) -> Result<Picture, Error> {
        let cap = self.config.image_token_cap();
        let (width, height) = (f64::from(pixels.width()), f64::from(pixels.height()));
        let mut scale = (cap as f64 * MOST_PIXELS_PER_TOKEN / (width * height)).sqrt().min(1.0);
        loop {
            let [w, h] = [width, height].map(|side| (side * scale).ceil() as u32);
            let picture = match scale {
                1.0 => Picture::new(&self.projector, hash, (w, h), pixels),
                _ => {
                    Picture::new(&self.projector, hash, (w, h), &imageops::thumbnail(pixels, w, h))
                }
            }?;
            let tokens = picture.image_tokens();
            if tokens <= cap {
                return Ok(picture);
            }
            if w.max(h) <= 32 {
                let message = format!(
                    "this model makes at least {tokens} tokens of an image, but the limit is {cap} \
                     (--image-max-tokens)"
                );
                return Err(Error::new(ErrorCode::LimitExceeded, message));
            }
            scale *= 0.8;
        }
    }
}

/// Lets the runtime find the pictures that its next plans name.
pub(crate) fn show(runtime: &mut LlamaRuntime, pictures: Vec<Arc<Picture>>) {
    runtime.show(pictures);
}
