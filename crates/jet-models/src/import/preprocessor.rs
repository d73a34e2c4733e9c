//! How SmolVLM's images are prepared for its encoder.

use serde::Deserialize;
use serde_json::Value;

use super::defaults;
use super::documents::Documents;
use super::validate::{invalid, is_positive, parse};
use crate::error::{ModelError, Result};

const MAX_EDGE: u32 = 1 << 14;

#[derive(Deserialize)]
struct Settings {
    image_mean: Channels,
    image_std: Channels,
    do_normalize: bool,
    do_rescale: bool,
    rescale_factor: f64,
    size: Size,
    max_image_size: Option<Size>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "image_mean and image_std take one number or three")]
enum Channels {
    Same(f32),
    Each([f32; 3]),
}

#[derive(Deserialize)]
struct Size {
    longest_edge: u32,
}

pub(super) struct Preprocessor {
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    /// What an image is scaled to before it is cut into tiles.
    pub longest_edge: u32,
}

impl Preprocessor {
    /// `tile_side` is that of the images which the encoder takes.
    pub fn new(documents: &Documents, tile_side: u32) -> Result<Self> {
        let (file, json) = find_settings(documents)?;
        let settings = Settings::deserialize(defaults::image_processor(&json))
            .map_err(|error| invalid(file, error))?;
        // llama.cpp always scales to between 0 and 1, and cuts tiles of the encoder's size.
        if !settings.do_rescale || (settings.rescale_factor * 255.0 - 1.0).abs() > 1e-3 {
            return Err(ModelError::Unsupported("it does not divide pixels by 255".into()));
        }
        if settings.max_image_size.is_some_and(|tile| tile.longest_edge != tile_side) {
            let reason = format!("its max_image_size is not its encoder's {tile_side} pixels");
            return Err(ModelError::Unsupported(reason));
        }
        let (mean, deviation) = match settings.do_normalize {
            true => (settings.image_mean.each(), settings.image_std.each()),
            false => ([0.0; 3], [1.0; 3]),
        };
        if !deviation.into_iter().all(is_positive) {
            return Err(invalid(file, "image_std is not positive"));
        }
        let longest_edge = settings.size.longest_edge;
        if !(1..=MAX_EDGE).contains(&longest_edge) {
            let problem = format!("longest_edge is {longest_edge}, outside 1 to {MAX_EDGE}");
            return Err(invalid(file, problem));
        }
        Ok(Self { mean, deviation, longest_edge })
    }
}

impl Channels {
    fn each(self) -> [f32; 3] {
        match self {
            Self::Same(value) => [value; 3],
            Self::Each(values) => values,
        }
    }
}

/// transformers 5 saves them inside the processor's file, and prefers that to the older one.
fn find_settings(documents: &Documents) -> Result<(&'static str, Value)> {
    let file = Documents::PROCESSOR_CONFIG;
    let processor = documents.processor_config.as_deref().map(|bytes| parse::<Value>(file, bytes));
    if let Some(nested) = processor.transpose()?.as_ref().and_then(|it| it.get("image_processor")) {
        return Ok((file, nested.clone()));
    }
    let file = Documents::PREPROCESSOR_CONFIG;
    let bytes = documents.preprocessor_config.as_deref();
    Ok((file, parse(file, bytes.ok_or_else(|| invalid(file, "it is missing"))?)?))
}
