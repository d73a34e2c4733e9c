//! `image_url` parts in a state of chat messages, which is how llama.cpp's clients send images.

use jet_core::{Error, Image, ImageLimits};
use jet_formats::ImageLoader;
use serde_json::Value;

/// Takes the images out of a list of messages, or out of an object's `messages`.
pub fn take(
    state: &mut Value,
    loader: &ImageLoader,
    limits: ImageLimits,
) -> Result<Vec<Image>, Error> {
    let (path, messages) = match state {
        Value::Object(fields) => (&["state", "messages"][..], fields.get_mut("messages")),
        state => (&["state"][..], Some(state)),
    };
    let messages = messages.and_then(Value::as_array_mut).into_iter().flatten();
    let mut images = Vec::new();
    for (number, message) in messages.enumerate() {
        let Some(Value::Array(content)) = message.get_mut("content") else { continue };
        for (index, url) in content.iter().enumerate().filter_map(|(i, it)| Some((i, url(it)?))) {
            let place = [number.to_string(), "content".into(), index.to_string()];
            let field = [path, &place.each_ref().map(String::as_str)].concat();
            limits.check_count("state", images.len() + 1)?;
            images.push(loader.load_inline(url).map_err(|error| error.in_field(&field))?);
        }
        content.retain(|part| url(part).is_none());
    }
    Ok(images)
}

/// A link is left where it is, and is then refused like any other image in a message.
fn url(part: &Value) -> Option<&str> {
    let url = part["image_url"].as_str().or(part["image_url"]["url"].as_str())?;
    (part["type"] == "image_url" && url.starts_with("data:")).then_some(url)
}
