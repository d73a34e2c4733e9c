//! All the work on a request that does not need the model's weights.

use std::sync::Arc;

use jet_core::debias::NEUTRAL_STATES;
use jet_core::judge::Outcome;
use jet_core::prompt::{Encoder, PromptImage, Task};
use jet_core::{Error, ErrorCode, Question, Request, wire};

use crate::Image;
use crate::gallery::{Gallery, Picture};

/// Validates, renders and tokenises requests on any thread.
#[derive(Clone)]
pub struct Preparer(Arc<Shared>);

struct Shared {
    encoders: Encoders,
    gallery: Option<Gallery>,
    context_size: usize,
}

/// The prompts that an engine needs.
pub(crate) struct Encoders {
    pub direct: Encoder,
    /// For prompts that open a reasoning block, with the most tokens that its body may have.
    pub reasoned: Option<(Encoder, usize)>,
    /// Whether every question is thought about, with no direct answer first.
    pub always_thinks: bool,
}

/// The ways in which one question may be put. It has at least one.
pub(crate) struct Tasks {
    pub direct: Option<Task>,
    pub reasoned: Option<Task>,
}

impl Tasks {
    fn first(&self) -> &Task {
        self.direct.as_ref().or(self.reasoned.as_ref()).expect("a question has a task")
    }

    /// The one that gave this outcome.
    pub fn behind(&self, outcome: &Outcome) -> &Task {
        self.reasoned.as_ref().filter(|_| outcome.thought.is_some()).unwrap_or_else(|| self.first())
    }
}

/// A request that is known to fit the engine that prepared it.
pub struct Prepared {
    /// Without its state, which only the tasks need.
    pub(crate) request: Request,
    pub(crate) tasks: Vec<Tasks>,
    pub(crate) pictures: Vec<Arc<Picture>>,
}

impl Prepared {
    /// Roughly the tokens that it costs: its longest prompt, and what the others add to that.
    pub fn tokens(&self) -> usize {
        let first = &self.tasks[0].first().prompt;
        let own = |task: &Task| {
            let shared =
                task.prompt.tail.iter().zip(&first.tail).take_while(|(a, b)| a == b).count();
            let candidates: usize = task.candidates.iter().map(|c| c.tokens.len() - 1).sum();
            task.prompt.tail.len() - shared + candidates
        };
        first.cells() + self.tasks.iter().map(Tasks::first).map(own).sum::<usize>()
    }
}

impl Preparer {
    pub(crate) fn new(encoders: Encoders, gallery: Option<Gallery>, context_size: usize) -> Self {
        Self(Arc::new(Shared { encoders, gallery, context_size }))
    }

    /// Fails with whatever can be known without running the model.
    pub fn prepare(&self, request: &Request, images: &[Image]) -> Result<Prepared, Error> {
        wire::validate(request)?;
        let id_bytes: usize = images.iter().flat_map(|image| &image.id).map(String::len).sum();
        if id_bytes > wire::MAX_TEXT_BYTES {
            return Err(wire::too_much_text("images"));
        }
        let pictures = match &self.0.gallery {
            _ if images.is_empty() => Vec::new(),
            Some(gallery) => gallery.lay_out(images)?,
            None => {
                let message = "images: no image projector is loaded; use a vision model such as \
                               smolvlm-256m, or give the model's projector with --mmproj-path";
                return Err(Error::new(ErrorCode::Unsupported, message));
            }
        };
        let shown: Vec<_> = images
            .iter()
            .zip(&pictures)
            .map(|(image, picture)| PromptImage {
                id: image.id.as_deref(),
                symbols: picture.symbols(),
            })
            .collect();
        let encode = |encoder: &Encoder, budget| {
            let tasks = encoder.encode(request, &shown).zip(request.questions.keys());
            tasks.map(|(task, id)| self.fitting(task?, budget, id)).collect::<Result<Vec<_>, _>>()
        };
        let Encoders { direct, reasoned, always_thinks } = &self.0.encoders;
        let reasoned = reasoned.as_ref().map(|(encoder, budget)| encode(encoder, *budget));
        let mut reasoned = reasoned.transpose()?.into_iter().flatten();
        let mut direct = if *always_thinks { Vec::new() } else { encode(direct, 0)? }.into_iter();
        let both = |_| Tasks { direct: direct.next(), reasoned: reasoned.next() };
        let tasks = request.questions.iter().map(both).collect();
        let mut stateless = Request::new(());
        stateless.questions = request.questions.clone();
        stateless.request_id = request.request_id.clone();
        Ok(Prepared { request: stateless, tasks, pictures })
    }

    /// The question put directly about each neutral state, in place of a request's own.
    pub(crate) fn probes(
        &self,
        (id, question): (&str, &Question),
        images: usize,
    ) -> Result<Vec<Task>, Error> {
        let probe = |state| self.0.encoders.direct.probe(question, state, images);
        NEUTRAL_STATES.into_iter().map(|state| self.fitting(probe(state)?, 0, id)).collect()
    }

    fn fitting(&self, task: Task, budget: usize, id: &str) -> Result<Task, Error> {
        let (cells, context) = (task.cells(), self.0.context_size);
        if cells + budget <= context {
            return Ok(task);
        }
        let (thinking, remedy) = match budget {
            0 => (String::new(), "shorten the text"),
            _ => (format!(" and {budget} more for thinking"), "lower --thinking-tokens"),
        };
        let message = format!(
            "the prompt and its longest answer need {cells} tokens{thinking}, but the context \
             holds {context}; raise --context-size or {remedy}"
        );
        Err(Error::new(ErrorCode::ContextOverflow, message).at(wire::question_path(id)))
    }
}
