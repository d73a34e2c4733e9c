//! Decompresses a request's body. The limit of one input line holds before and after.

use std::fmt::Display;
use std::io::Read;

use axum::http::{HeaderMap, StatusCode, header};
use flate2::read::MultiGzDecoder;
use jet_core::wire::MAX_LINE_BYTES;
use jet_core::{Error, ErrorCode};

use crate::error::HttpError;

pub fn decompress(headers: &HeaderMap, bytes: Vec<u8>) -> Result<Vec<u8>, HttpError> {
    let encoding = headers.get(header::CONTENT_ENCODING).map(|value| value.as_bytes());
    let encoding = String::from_utf8_lossy(encoding.unwrap_or_default()).to_ascii_lowercase();
    let plain = match encoding.as_str() {
        "" | "identity" => bytes,
        "gzip" => from_gzip(&bytes)?,
        "zstd" => from_zstd(&bytes)?,
        other => {
            let message =
                format!("Content-Encoding {other:.40} is unknown; use zstd, gzip or none");
            return Err(HttpError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported", message));
        }
    };
    if plain.len() > MAX_LINE_BYTES { Err(too_large()) } else { Ok(plain) }
}

fn from_gzip(bytes: &[u8]) -> Result<Vec<u8>, HttpError> {
    let mut plain = Vec::new();
    let mut decoder = MultiGzDecoder::new(bytes).take(MAX_LINE_BYTES as u64 + 1);
    decoder.read_to_end(&mut plain).map_err(|cause| damaged("gzip", cause))?;
    Ok(plain)
}

/// Decodes in one pass, since a streaming decoder takes a window of whatever size the sender claims.
fn from_zstd(bytes: &[u8]) -> Result<Vec<u8>, HttpError> {
    zstd::bulk::decompress(bytes, MAX_LINE_BYTES).map_err(|cause| {
        // The library gives its errors only as text.
        let is_too_large =
            ["buffer is too small", "too much memory"].map(|it| cause.to_string().contains(it));
        if is_too_large.contains(&true) { too_large() } else { damaged("zstd", cause) }
    })
}

pub fn too_large() -> HttpError {
    let mebibytes = MAX_LINE_BYTES >> 20;
    let message = format!("the body is over {mebibytes} MiB uncompressed; split the request");
    Error::new(ErrorCode::LimitExceeded, message).past_limit(MAX_LINE_BYTES as u64).into()
}

pub fn damaged(format: &str, cause: impl Display) -> HttpError {
    let message = format!("the body is not valid {format}: {cause}");
    HttpError::new(StatusCode::BAD_REQUEST, "invalid_request", message)
}
