//! Refuses images inside a state of chat messages. The model would read their addresses or their
//! base64 as text, and answer as if it had seen them.
//!
//! Only the shapes of chat APIs count, so that a record with a link to a picture stays data.

use serde_json::Value;

use crate::{Error, failure};

const ROLES: [&str; 6] = ["user", "assistant", "system", "developer", "tool", "model"];
const PART_TYPES: [&str; 3] = ["image_url", "input_image", "image"];
const MEDIA_TYPE_FIELDS: [&str; 4] = ["mime_type", "mimeType", "media_type", "mediaType"];
/// Gemini's parts have no `type`, and its messages need no `role`.
const GEMINI_FIELDS: [&str; 4] = ["inline_data", "inlineData", "file_data", "fileData"];
/// PNG, JPEG, GIF and WebP.
const BASE64_STARTS: [&str; 4] = ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR"];

/// The keys and indexes that lead to an image, the innermost first.
type Path = Vec<String>;

/// Looks at a state that is a message, a list of them, or an object with such a list. Its depth
/// has been checked.
pub(super) fn refuse(state: &Value) -> Result<(), Error> {
    let in_a_field =
        || state.as_object()?.keys().find_map(|key| in_list_at(state, key, in_message));
    let found = in_message(state).or_else(|| in_list(state, in_message)).or_else(in_a_field);
    let Some(path) = found else { return Ok(()) };
    let field: Vec<_> =
        ["state"].into_iter().chain(path.iter().rev().map(String::as_str)).collect();
    let error = failure!(
        Unsupported,
        "the model would read this image as text; move it to the request's `images`, as a data URL \
         or base64, or take it out of the message"
    );
    Err(error.in_field(&field))
}

fn in_message(message: &Value) -> Option<Path> {
    if !is_among(&message["role"], &ROLES) {
        return in_list_at(message, "parts", |part| is_gemini_image(part).then(Path::new));
    }
    // Ollama has them beside the content.
    let in_images = || in_list_at(message, "images", |it| is_inline(it.as_str()?).then(Path::new));
    (["content", "parts"].into_iter().find_map(|key| in_list_at(message, key, in_part)))
        .or_else(|| message.get("content").and_then(|_| in_images()))
}

/// A tool's result has parts of its own.
fn in_part(part: &Value) -> Option<Path> {
    let is_bedrock_image = part["image"]["source"].is_object();
    let is_image = is_among(&part["type"], &PART_TYPES) || is_bedrock_image || has_image_type(part);
    if (is_image && has_source(part)) || is_gemini_image(part) {
        return Some(Path::new());
    }
    in_list_at(part, "content", in_part)
}

fn in_list(list: &Value, find: fn(&Value) -> Option<Path>) -> Option<Path> {
    let mut items = list.as_array()?.iter().enumerate();
    items.find_map(|(index, item)| Some([find(item)?, vec![index.to_string()]].concat()))
}

fn in_list_at(object: &Value, key: &str, find: fn(&Value) -> Option<Path>) -> Option<Path> {
    Some([in_list(&object[key], find)?, vec![key.into()]].concat())
}

fn is_among(value: &Value, names: &[&str]) -> bool {
    value.as_str().is_some_and(|name| names.contains(&name))
}

fn is_gemini_image(part: &Value) -> bool {
    GEMINI_FIELDS.iter().any(|key| has_image_type(&part[key]) && has_source(&part[key]))
}

fn has_image_type(file: &Value) -> bool {
    MEDIA_TYPE_FIELDS.iter().filter_map(|key| file[key].as_str()).any(|it| it.starts_with("image/"))
}

/// A part with none only marks the place of one of the request's own images.
fn has_source(value: &Value) -> bool {
    match value {
        Value::String(text) => is_inline(text) || is_url(text),
        Value::Object(fields) => value["file_id"].is_string() || fields.values().any(has_source),
        _ => false,
    }
}

fn is_inline(text: &str) -> bool {
    text.starts_with("data:") || BASE64_STARTS.iter().any(|start| text.starts_with(start))
}

fn is_url(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).starts_with("://")
}
