//! Fills the Tera templates for one question.

use serde_json::Value;
use tera::{Context, Tera};

use super::labels::{Label, labels};
use super::{Templates, readable};
use crate::{Error, ErrorCode, Question, QuestionKind};

/// The texts of one question. Users' words enter them as values, never as template source.
#[derive(Debug, PartialEq)]
pub(super) struct Rendered {
    pub system: String,
    pub user: String,
    /// The start of the model's reply, which every candidate continues.
    pub reply: String,
    /// In the order of the question's keys.
    pub candidates: Vec<String>,
    pub is_long_list: bool,
}

pub(super) struct Renderer {
    tera: Tera,
    thinking: bool,
}

impl Renderer {
    /// Compiles the templates and tries them on each type, so that a mistake shows at the start.
    pub fn new(templates: &Templates, thinking: bool) -> Result<Self, Error> {
        templates.check_version()?;
        // Any template may include these, which never change.
        let classic = Templates::classic();
        let included = classic.parts().map(|(name, source)| (format!("classic/{name}"), source));
        let own = templates.parts().map(|(name, source)| (name.to_owned(), source));
        let sources = included.into_iter().chain(own);
        let invalid = |cause| Error::new(ErrorCode::InvalidConfig, format!("template: {cause}"));
        let mut tera = Tera::new();
        // Editors differ on line endings and on a file's last newline; prompts must not.
        let tidy = |source: &str| source.replace("\r\n", "\n").trim_end_matches('\n').to_owned();
        tera.add_raw_templates(sources.map(|(name, source)| (name, tidy(source))))
            .map_err(|cause| invalid(cause.to_string()))?;
        let renderer = Self { tera, thinking };
        let state = Self::state(&"state".into(), 0);
        for question in trial_questions() {
            let trial = renderer.render(&state, &question);
            let trial =
                trial.map_err(|cause| Error::new(ErrorCode::InvalidConfig, cause.message()))?;
            if trial.candidates[0] == trial.candidates[1] {
                return Err(invalid("candidate.tera must print its `candidate`".to_owned()));
            }
        }
        Ok(renderer)
    }

    /// The variables that all of a request's questions share.
    pub fn state(state: &Value, images: usize) -> Context {
        let mut context = Context::new();
        context.insert("state", &readable::block(state));
        context.insert("state_json", &state.to_string());
        context.insert("has_state", &(!state.is_null() || images == 0));
        context.insert("structured", &(state.is_array() || state.is_object()));
        context.insert("images", &images);
        context
    }

    pub fn render(&self, state: &Context, question: &Question) -> Result<Rendered, Error> {
        self.render_with(state, question, &labels(question))
    }

    /// The prompt alone, from templates that list no options.
    pub fn render_prompt(&self, state: &Context, question: &Question) -> Result<Rendered, Error> {
        self.render_with(state, question, &[])
    }

    fn render_with(
        &self,
        state: &Context,
        question: &Question,
        labels: &[Label],
    ) -> Result<Rendered, Error> {
        let mut listed: Vec<&Label> = labels.iter().collect();
        if question.kind() == QuestionKind::Choice {
            // Sorted, so that the order in which options were written changes no probability.
            listed.sort_by_cached_key(|label| (label.text.to_lowercase(), &label.text));
        }
        let (when_true, when_false) = match question {
            Question::Noul { when_true, when_false, .. } => (when_true, when_false),
            _ => (&Value::Null, &Value::Null),
        };
        let mut context = state.clone();
        context.insert("type", &question.kind());
        context.insert("thinking", &self.thinking);
        context.insert("options", &listed);
        for (name, value) in [
            ("instructions", question.instructions()),
            ("when_true", when_true),
            ("when_false", when_false),
        ] {
            let text = if value.is_null() { String::new() } else { readable::block(value) };
            context.insert(name, text.trim());
        }
        let system = self.part("system.tera", &context)?.trim().to_owned();
        let user = self.part("user.tera", &context)?.trim().to_owned();
        let reply = self.part("reply.tera", &context)?;
        let mut candidates = Vec::with_capacity(labels.len());
        for label in labels {
            context.insert("candidate", label);
            candidates.push(self.part("candidate.tera", &context)?);
        }
        Ok(Rendered { system, user, reply, candidates, is_long_list: question.is_long_list() })
    }

    fn part(&self, name: &str, context: &Context) -> Result<String, Error> {
        self.tera.render(name, context).map_err(|cause| {
            Error::new(ErrorCode::InvalidRequest, format!("template {name} failed: {cause}"))
        })
    }
}

/// One of each type that a template can meet.
pub(super) fn trial_questions() -> [Question; 3] {
    [
        Question::noul("question"),
        Question::choice("question", [("a", "first"), ("b", "second")]),
        Question::score("question", ["first", "second"]),
    ]
}

impl Templates {
    /// Compiles the templates and tries them on each type of question.
    pub fn check(&self) -> Result<(), Error> {
        Renderer::new(self, false).map(drop)
    }
}
