//! Splits a `multipart/form-data` body, which is how the System One SDK sends images.

use std::collections::HashMap;
use std::convert::Infallible;
use std::error::Error;

use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use futures_util::{FutureExt, stream};
use multer::Multipart;

use crate::body::damaged;
use crate::error::HttpError;

const MOST_PARTS: usize = 1024;

/// The contents of the parts by name.
pub type Parts = HashMap<String, Bytes>;

/// The request's JSON and the other parts. A body of any other type is the JSON itself.
pub fn split(headers: &HeaderMap, body: Bytes) -> Result<(Bytes, Parts), HttpError> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default();
    if !content_type.to_ascii_lowercase().starts_with("multipart/form-data") {
        return Ok((body, Parts::new()));
    }
    // The body is all there, so the parser waits only if it lacks its end.
    let parts = read_parts(content_type, body).now_or_never();
    let parts = parts.unwrap_or_else(|| Err("the closing boundary is missing".into()));
    parts
        .map_err(|cause| damaged("multipart/form-data", format_args!("{:.200}", cause.to_string())))
}

async fn read_parts(content_type: &str, body: Bytes) -> Result<(Bytes, Parts), Box<dyn Error>> {
    let boundary = multer::parse_boundary(content_type)
        .map_err(|_| "Content-Type gives no usable boundary")?;
    let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut parts = Parts::new();
    while let Some(field) = form.next_field().await? {
        let name = field.name().ok_or("a part has no name")?.to_owned();
        if parts.insert(name, field.bytes().await?).is_some() {
            return Err("two parts have one name".into());
        }
        if parts.len() > MOST_PARTS {
            return Err("there are too many parts".into());
        }
    }
    Ok((parts.remove("request").ok_or("no part is named `request`")?, parts))
}
