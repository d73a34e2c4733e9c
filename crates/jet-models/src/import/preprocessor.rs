//! How SmolVLM's images are prepared for its encoder.

use serde::Deserialize;
use serde_json::Value;

use super::defaults;
use super::documents::{Documents, PREPROCESSOR_CONFIG, PROCESSOR_CONFIG, parse};
use super::tensors::Metadata;
use super::validate::{invalid, is_positive};
use crate::error::{ModelError, Result};

const MAX_EDGE: u32 = 1 << 14;

#[derive(Deserialize)]
struct Settings {
    image_mean: Channels,
    image_std: Channels,
    do_normalize: bool,
    do_rescale: bool,
    rescale_factor: f64,
    /// What an image is scaled to before it is cut into tiles.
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

/// The metadata for an encoder that takes images with sides of `tile_side`.
pub(super) fn metadata(documents: &Documents, tile_side: u32) -> Result<Metadata> {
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
    let each = |channels| match channels {
        Channels::Same(value) => [value; 3],
        Channels::Each(values) => values,
    };
    let (mean, deviation) = match settings.do_normalize {
        true => (each(settings.image_mean), each(settings.image_std)),
        false => ([0.0; 3], [1.0; 3]),
    };
    if !deviation.into_iter().all(is_positive) {
        return Err(invalid(file, "image_std is not positive"));
    }
    let edge = settings.size.longest_edge;
    if !(1..=MAX_EDGE).contains(&edge) {
        return Err(invalid(file, format!("longest_edge is {edge}, outside 1 to {MAX_EDGE}")));
    }
    Ok(vec![
        ("clip.vision.preproc_image_size", edge.into()),
        ("clip.vision.image_mean", mean.to_vec().into()),
        ("clip.vision.image_std", deviation.to_vec().into()),
    ])
}

/// transformers 5 saves them inside the processor's file, and prefers that to the older one.
fn find_settings(documents: &Documents) -> Result<(&'static str, Value)> {
    let processor: Value = parse(documents, PROCESSOR_CONFIG)?.unwrap_or_default();
    if let Some(nested) = processor.get("image_processor") {
        return Ok((PROCESSOR_CONFIG, nested.clone()));
    }
    let missing = || invalid(PREPROCESSOR_CONFIG, "it is missing");
    Ok((PREPROCESSOR_CONFIG, parse(documents, PREPROCESSOR_CONFIG)?.ok_or_else(missing)?))
}
