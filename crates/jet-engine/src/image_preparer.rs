//! Fits a request's images to the model, and remembers the last request's.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use image::{RgbImage, imageops};
use jet_core::hash::sha256;
use jet_core::judge::{ShouldStop, check_stop};
use jet_core::prompt::PromptImage;
use jet_core::{Error, Image, ImageLimits, Setting, failure};
use jet_llama::{Model, Picture, Projector};

use crate::image_decoding;
use crate::setup::Setup;

/// No projector makes an embedding of more pixels than this, so larger images are reduced here,
/// where it is much quicker than in mtmd.
const MOST_PIXELS_PER_TOKEN: f64 = 96.0 * 96.0;

pub(crate) struct ImagePreparer {
    projector: Arc<Projector>,
    limits: ImageLimits,
    max_pixels: u64,
    /// The most embeddings that one image may become.
    cap: usize,
    /// They hold their embeddings, so a stream of frames encodes a repeated one once.
    last_request: Mutex<Vec<Arc<Picture>>>,
}

impl ImagePreparer {
    pub fn load(path: &Path, model: &Arc<Model>, setup: &Setup) -> Result<Self, Error> {
        let (config, cap) = (&setup.config, setup.image_tokens);
        let projector = Arc::new(Projector::load(path, model.clone(), cap)?);
        let is_learned =
            config.profile.as_ref().is_some_and(|it| it.is_learned() && it.image_limit().is_some());
        if projector.has_small_tile && !is_learned {
            tracing::warn!(
                "a limit of {cap} image tokens gives this model smaller tiles than it was trained \
                 on; its direct answers are poor, though learned ones can be good"
            );
        }
        let (limits, max_pixels) = (config.image_limits(), config.max_image_pixels);
        Ok(Self { projector, limits, max_pixels, cap, last_request: Mutex::default() })
    }

    /// `stop` is asked before each image.
    pub fn lay_out<'a>(
        &self,
        images: &'a [Image],
        stop: ShouldStop,
    ) -> Result<Vec<PromptImage<'a>>, Error> {
        self.limits.check_count("images", images.len())?;
        let last_request = || self.last_request.lock().unwrap_or_else(PoisonError::into_inner);
        let recent = last_request().clone();
        let mut pictures = Vec::new();
        for (index, image) in images.iter().enumerate() {
            check_stop(stop)?;
            let picture = self.picture(image, recent.iter().chain(&pictures));
            pictures.push(picture.map_err(|error| error.in_item("images", index))?);
        }
        last_request().clone_from(&pictures);
        let shown = |(image, picture): (&'a Image, Arc<Picture>)| PromptImage {
            id: image.id.as_deref(),
            picture,
        };
        Ok(images.iter().zip(pictures).map(shown).collect())
    }

    fn picture<'a>(
        &self,
        image: &Image,
        mut recent: impl Iterator<Item = &'a Arc<Picture>>,
    ) -> Result<Arc<Picture>, Error> {
        self.limits.check_size(image.bytes.len() as u64)?;
        let media_type = image.media_type.as_deref();
        let digest = sha256(&image.bytes);
        let hash = std::array::from_fn(|byte| digest[byte]);
        // Decoding comes first even for known bytes, since it also checks the media type.
        let rgb = image_decoding::decode(&image.bytes, media_type, self.max_pixels)?;
        if let Some(picture) = recent.find(|picture| picture.hash() == hash) {
            return Ok(picture.clone());
        }
        let pixels = RgbImage::from_raw(rgb.width, rgb.height, rgb.pixels)
            .ok_or_else(|| failure!(InvalidImage, "the image has too few pixels"))?;
        self.within_cap(hash, &pixels).map(Arc::new)
    }

    /// mtmd applies the cap only loosely, and not at all to some models that tile an image.
    fn within_cap(&self, hash: [u8; 16], pixels: &RgbImage) -> Result<Picture, Error> {
        let cap = self.cap;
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
                let error = failure!(
                    LimitExceeded,
                    "this model makes at least {tokens} tokens of an image, but the limit is {cap} (",
                    Setting::ImageMaxTokens,
                    ")",
                );
                return Err(error.past_limit(cap as u64));
            }
            scale *= 0.8;
        }
    }
}
