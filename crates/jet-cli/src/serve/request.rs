//! From a received body to a request that is ready to be scored.

use axum::http::HeaderMap;
use jet_core::wire::{self, Mode};
use jet_core::{Error, ErrorCode};
use jet_engine::internal::{Prepared, Preparer};
use jet_formats::{ImageLimits, ImageLoader};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::assets::Assets;
use super::refusal::Refusal;
use super::{body, multipart};
use crate::input::load_images;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The fields that decide how the rest of a request is read.
#[derive(Default, Deserialize)]
struct Attachments<'a> {
    images: Option<Vec<IgnoredAny>>,
    #[serde(borrow)]
    assets: Option<&'a RawValue>,
}

pub struct RequestReader {
    preparer: Preparer,
    loader: ImageLoader,
    max_images: usize,
}

impl RequestReader {
    pub fn new(preparer: Preparer, limits: ImageLimits) -> Self {
        Self { preparer, max_images: limits.max_images, loader: ImageLoader::inline_only(limits) }
    }

    /// The prepared request and its id.
    pub fn read(
        &self,
        headers: &HeaderMap,
        bytes: Vec<u8>,
    ) -> Result<(Prepared, Option<Value>), Refusal> {
        let bytes = body::decompress(headers, bytes)?;
        let (json, parts) = multipart::split(headers, &bytes)?;
        let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);

        // A fault found here is reported only if the shared parser, which words it better, has none.
        let attachments = serde_json::from_slice::<Attachments>(json)
            .map_err(|cause| Error::new(ErrorCode::InvalidRequest, cause.to_string()))
            .and_then(|it| Ok((it.images, Assets::read(it.assets, self.max_images)?)));
        // As in the two `judge` commands, only a request with images may leave out its state.
        let (mode, renamed) = match &attachments {
            Ok((images, assets)) if assets.is_empty() && images.iter().all(Vec::is_empty) => {
                (Mode::Text, None)
            }
            Ok((_, assets)) => (Mode::Multimodal, assets.with_stable_names(json)),
            Err(_) => (Mode::Multimodal, None),
        };
        let envelope = wire::parse(renamed.as_deref().map_or(json, str::as_bytes), mode)
            .map_err(|rejected| Refusal::of_request(rejected.error, rejected.request_id))?;

        let prepared = attachments.and_then(|(_, assets)| {
            let mut images = assets.load(&parts, &self.loader)?;
            images.extend(load_images(&self.loader, &envelope.images)?);
            self.preparer.prepare(&envelope.request, &images)
        });
        match prepared {
            Ok(prepared) => Ok((prepared, envelope.request.request_id)),
            Err(error) => Err(Refusal::of_request(error, envelope.request.request_id)),
        }
    }
}
