//! Fills a decision model's `systemone` template for one question.
//!
//! Unlike a chat template, it must see users' text, which it quotes and escapes. So the control
//! tokens in its source are first swapped for marks that no request can hold, and whatever else it
//! prints is text.

use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};

use super::Tokenizer;
use super::tokenizer::Markup;
use crate::Question;
use crate::chat::Renderer;
use crate::decision::Kind;

/// Stands for every question's id, since ids never reach the model.
const ID: &str = "answer";
const IMAGE: &str = "image";

/// A stretch of a prompt.
pub(super) enum Piece {
    Markup(Markup),
    /// The place of the next image.
    Image,
}

impl Piece {
    pub fn text(&self) -> Option<&String> {
        let Self::Markup(Markup::Text(text)) = self else { return None };
        Some(text)
    }
}

pub(super) struct DecisionTemplate {
    kind: Kind,
    renderer: Renderer,
    /// Stands before and after `IMAGE` or an index into `source`. It is random, and is never shown.
    fence: String,
    source: Vec<Markup>,
}

impl DecisionTemplate {
    pub fn new(kind: Kind, source: &str, tokenizer: &Tokenizer) -> Result<Self, String> {
        let fence = format!("Jet{:x}Z", RandomState::new().hash_one(source));
        let source = tokenizer.split_markup(source);
        let marked = source.iter().enumerate().map(|(index, part)| match part {
            Markup::Text(text) => text.clone(),
            Markup::Special(_) => format!("{fence}{index}{fence}"),
        });
        let renderer = Renderer::for_requests(&marked.collect::<String>())?;
        Ok(Self { kind, renderer, fence, source })
    }

    /// `shown` has the position among the question's keys, and the label, of each option to list.
    pub fn render(
        &self,
        (state, images): (&Value, usize),
        question: &Question,
        shown: &[(usize, Option<&str>)],
    ) -> Result<Vec<Piece>, String> {
        let mut variables = self.variables(state, question, shown);
        variables["images"] = vec![format!("{0}{IMAGE}{0}", self.fence); images].into();
        let text = self.renderer.render_with(&variables)?;
        let piece = |(index, part): (usize, &str)| match part {
            _ if index % 2 == 0 => Some(Piece::Markup(Markup::Text(part.to_owned()))),
            IMAGE => Some(Piece::Image),
            _ => self.source.get(part.parse::<usize>().ok()?).cloned().map(Piece::Markup),
        };
        let pieces = text.split(&self.fence).enumerate().map(piece).collect::<Option<_>>();
        pieces.ok_or_else(|| "it changes its own control tokens".into())
    }

    fn variables(
        &self,
        state: &Value,
        question: &Question,
        shown: &[(usize, Option<&str>)],
    ) -> Value {
        let given = |value: &Value| match self.kind {
            Kind::Kev if !value.is_null() => defuse(&outline(value, 0)).into(),
            _ => value.clone(),
        };
        let or_empty = |value: &Value| if value.is_null() { "".into() } else { given(value) };
        let descriptions: Vec<&Value> = match question {
            Question::Noul { when_true, when_false, .. } => vec![when_true, when_false],
            Question::Choice { options, .. } | Question::Tags { options, .. } => {
                options.values().collect()
            }
            Question::Score { levels, .. } => levels.iter().collect(),
        };
        let keys = question.keys();
        let option = |&(index, label): &(usize, Option<&str>)| {
            let (key, description) = (given(&json!(keys[index])), given(descriptions[index]));
            let mut option = json!({"key": key, "description": description});
            label.inspect(|label| option["label"] = json!(label));
            option
        };
        let mut variables = json!({
            "id": ID,
            "type": match question {
                Question::Tags { .. } => json!("choice"),
                _ => json!(question.kind()),
            },
            "instructions": or_empty(question.instructions()),
            "options": shown.iter().map(option).collect::<Value>(),
        });
        if self.kind == Kind::Nimble {
            // Alone, since other questions must not change its answer.
            variables["questions"] = json!([variables]);
        }
        variables["state"] = or_empty(state);
        if self.kind == Kind::Lev {
            variables.sort_all_objects();
        }
        variables
    }
}

/// A value as the indented lines that kev models were trained on.
fn outline(value: &Value, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let item = |item| {
        let text = outline(item, depth + 1);
        format!("{indent}- {}", text.trim_start_matches([' ', '\t', '\n', '\r']))
    };
    let field = |(key, value): (&String, &Value)| match value {
        Value::Array(_) | Value::Object(_) => {
            format!("{indent}{key}:\n{}", outline(value, depth + 1))
        }
        _ => format!("{indent}{key}: {}", outline(value, 0)),
    };
    match value {
        Value::Null => String::new(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(item).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => fields.iter().map(field).collect::<Vec<_>>().join("\n"),
    }
}

/// `<|name|>` becomes `<¦name¦>`, as in their training.
fn defuse(text: &str) -> String {
    let mut parts = text.split("<|");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &part[..part.len() - rest.len()];
        match rest.strip_prefix("|>").filter(|_| !name.is_empty()) {
            Some(rest) => text + "<¦" + name + "¦>" + rest,
            None => text + "<|" + part,
        }
    })
}
