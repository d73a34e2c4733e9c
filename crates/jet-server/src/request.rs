//! From a received body to a request with its images.

use axum::http::HeaderMap;
use jet_core::wire::{self, Envelope, Mode, Rejected};
use jet_core::{Image, ImageLimits, Request};
use jet_formats::ImageLoader;
use serde_json::Value;

use crate::assets::{Assets, OriginalQuestions};
use crate::error::HttpError;
use crate::{body, image_parts, multipart};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub struct Received {
    pub request: Request,
    pub images: Vec<Image>,
    pub original: OriginalQuestions,
}

pub fn read(
    headers: &HeaderMap,
    bytes: Vec<u8>,
    limits: ImageLimits,
) -> Result<Received, HttpError> {
    let bytes = body::decompress(headers, bytes)?;
    let (json, parts) = multipart::split(headers, bytes.into())?;
    let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&json);
    let mut fields = wire::read_fields(json, &["images", "assets"])?;
    let request_id = wire::id_among(&fields);
    let rejected = |error| Rejected { request_id: request_id.clone(), error };

    let loader = ImageLoader::inline_only(limits);
    let assets = Assets::read(fields.remove("assets"), limits).map_err(rejected)?;
    let in_state = fields.get_mut("state").map(|state| image_parts::take(state, &loader, limits));
    let in_state = in_state.transpose().map_err(rejected)?;
    // As in the two `judge` commands, only a request with images may leave out its state.
    let lists_images =
        fields.get("images").and_then(Value::as_array).is_some_and(|it| !it.is_empty());
    let mode = if lists_images || !assets.is_empty() { Mode::Multimodal } else { Mode::Text };
    let Envelope { mut request, images: listed, .. } = wire::from_fields(fields, mode)?;
    let original = assets.stabilise_names(&mut request).map_err(rejected)?;

    let mut images = assets.load(&parts, &loader).map_err(rejected)?;
    images.extend(loader.load(&listed).map_err(rejected)?);
    images.extend(in_state.into_iter().flatten());
    Ok(Received { request, images, original })
}
