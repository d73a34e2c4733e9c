//! `assets`, the System One SDK's form of images: an object from a placeholder, which the state
//! and questions may mention, to base64 data or to the name of a multipart part.

use jet_core::{Error, Image, ImageLimits, Question, Request, Response, failure, scoring};
use jet_formats::ImageLoader;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::multipart::Parts;

#[derive(Default)]
pub struct Assets(Map<String, Value>);

/// A request's questions as they came, if its placeholders were replaced.
pub struct OriginalQuestions(Vec<Question>);

impl OriginalQuestions {
    /// Gives the answers their own keys and levels again.
    pub fn restore(self, mut response: Response) -> Response {
        for (question, answer) in self.0.iter().zip(response.answers.values_mut()) {
            *answer = scoring::answer(question, &answer.weights()).with_notes_of(answer);
        }
        response
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `part` or `data_base64`")]
struct Asset {
    part: Option<String>,
    data_base64: Option<String>,
}

impl Assets {
    pub fn read(field: Option<Value>, limits: ImageLimits) -> Result<Self, Error> {
        match field.unwrap_or_default() {
            Value::Null => Ok(Self::default()),
            Value::Object(entries) => {
                limits.check_count("assets", entries.len()).map(|()| Self(entries))
            }
            _ => Err(failure!(InvalidRequest, "expected an object from placeholder to image")
                .in_field(&["assets"])),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces random placeholders. Left in the prompt, they would change the answer from one call
    /// to the next.
    pub fn stabilise_names(&self, request: &mut Request) -> Result<OriginalQuestions, Error> {
        let mut original = Vec::new();
        for (index, placeholder) in self.0.keys().enumerate() {
            let Some(name) = stable_name(placeholder, index) else { continue };
            if original.is_empty() {
                original.extend(request.questions.values().cloned());
            }
            replace(&mut request.state, placeholder, &name);
            for (id, question) in &mut request.questions {
                let count = question.keys().len();
                replace_in_question(question, placeholder, &name);
                if question.keys().len() < count {
                    let error = failure!(InvalidRequest, "the key {name:?} stands for an asset");
                    return Err(error.in_field(&["questions", id, "criteria"]));
                }
            }
        }
        Ok(OriginalQuestions(original))
    }

    pub fn load(self, parts: &Parts, loader: &ImageLoader) -> Result<Vec<Image>, Error> {
        let images = self.0.into_iter().enumerate().map(|(index, (placeholder, asset))| {
            let bytes = bytes_of(asset, parts, loader);
            let bytes = bytes.map_err(|error| error.in_field(&["assets", &placeholder]))?;
            Ok(Image::new(bytes).id(stable_name(&placeholder, index).unwrap_or(placeholder)))
        });
        images.collect()
    }
}

fn bytes_of(asset: Value, parts: &Parts, loader: &ImageLoader) -> Result<Vec<u8>, Error> {
    let Asset { part, data_base64 } = serde_json::from_value(asset)
        .map_err(|cause| failure!(InvalidRequest, format!("{:.300}", cause.to_string())))?;
    match (part, data_base64) {
        (Some(name), _) => (parts.get(&name).map(|bytes| bytes.to_vec()))
            .ok_or_else(|| failure!(InvalidImage, "the multipart body has no part of that name")),
        (None, Some(data)) => Ok(loader.load_inline(&data)?.bytes),
        (None, None) => Err(failure!(InvalidImage, "expected `part` or `data_base64`")),
    }
}

/// `image 1`, `image 2` and so on, for a placeholder that holds a UUID or a hash. Any other is a name
/// that somebody chose.
fn stable_name(placeholder: &str, index: usize) -> Option<String> {
    let digits = placeholder.replace('-', "");
    let mut runs = digits.split(|it: char| !it.is_ascii_hexdigit());
    runs.any(|run| run.len() >= 32).then(|| format!("image {}", index + 1))
}

fn replace_in_question(question: &mut Question, from: &str, to: &str) {
    let texts = match question {
        Question::Noul { instructions, when_true, when_false, .. } => {
            vec![instructions, when_true, when_false]
        }
        Question::Choice { instructions, options, .. }
        | Question::Tags { instructions, options, .. } => {
            *options = options.drain(..).map(|(key, it)| (key.replace(from, to), it)).collect();
            options.values_mut().chain([instructions]).collect()
        }
        Question::Score { instructions, levels, .. } => {
            levels.iter_mut().chain([instructions]).collect()
        }
        _ => Vec::new(),
    };
    texts.into_iter().for_each(|text| replace(text, from, to));
}

/// In every string and key. The parser has bounded the depth.
fn replace(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(text) => *text = text.replace(from, to),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, from, to)),
        Value::Object(entries) => {
            entries.values_mut().for_each(|item| replace(item, from, to));
            let renamed = |(key, item): (String, Value)| (key.replace(from, to), item);
            *entries = std::mem::take(entries).into_iter().map(renamed).collect();
        }
        _ => {}
    }
}
