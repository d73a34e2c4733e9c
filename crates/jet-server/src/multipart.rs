//! Splits a `multipart/form-data` body, which is how the System One SDK sends images.

use std::collections::HashMap;

use axum::http::{HeaderMap, header};

use crate::body::damaged;
use crate::refusal::Refusal;

const MOST_PARTS: usize = 1024;
/// From RFC 2046. It also bounds the cost of the search.
const LONGEST_BOUNDARY: usize = 70;

/// The contents of the parts by name.
pub type Parts<'a> = HashMap<&'a str, &'a [u8]>;

/// The request's JSON and the other parts. A body of any other type is the JSON itself.
pub fn split<'a>(headers: &HeaderMap, body: &'a [u8]) -> Result<(&'a [u8], Parts<'a>), Refusal> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default();
    if !content_type.to_ascii_lowercase().starts_with("multipart/form-data") {
        return Ok((body, Parts::new()));
    }
    let split = || {
        let boundary = parameter(content_type, "boundary")
            .filter(|boundary| (1..=LONGEST_BOUNDARY).contains(&boundary.len()))
            .ok_or("Content-Type gives no usable boundary")?;
        let mut parts = read_parts(body, boundary)?;
        let json = parts.remove("request").ok_or("no part is named `request`")?;
        Ok((json, parts))
    };
    split().map_err(|cause: &str| damaged("multipart/form-data", cause))
}

fn read_parts<'a>(body: &'a [u8], boundary: &str) -> Result<Parts<'a>, &'static str> {
    let delimiter = format!("\r\n--{boundary}");
    let (_, mut rest) = cut(body, delimiter.trim_start()).ok_or("the boundary never occurs")?;
    let mut parts = Parts::new();
    while !rest.starts_with(b"--") {
        let (part, after) = cut(rest, &delimiter).ok_or("the closing boundary is missing")?;
        let (headers, content) = cut(part, "\r\n\r\n").ok_or("a part has no headers")?;
        let name = str::from_utf8(headers)
            .ok()
            .and_then(|headers| headers.lines().find_map(|line| parameter(line, "name")))
            .ok_or("a part has no name")?;
        if parts.insert(name, content).is_some() {
            return Err("two parts have one name");
        }
        if parts.len() > MOST_PARTS {
            return Err("there are too many parts");
        }
        rest = after;
    }
    Ok(parts)
}

fn cut<'a>(bytes: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(separator.len()).position(|window| window == separator.as_bytes())?;
    Some((&bytes[..at], &bytes[at + separator.len()..]))
}

/// The value of `; name=value` in a header.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = header.split(';').skip(1).filter_map(|pair| pair.trim().split_once('='));
    pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_matches('"'))
}
