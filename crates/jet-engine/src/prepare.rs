//! All the work on a request that does not need the model's weights.

use std::sync::Arc;

use jet_core::prompt::{Encoder, PromptImage, Task};
use jet_core::{Error, ErrorCode, Request, wire};

use crate::Image;
use crate::gallery::{Gallery, Picture};

/// Validates, renders and tokenises requests on any thread.
#[derive(Clone)]
pub struct Preparer(Arc<Shared>);

struct Shared {
    encoder: Encoder,
    gallery: Option<Gallery>,
    context_size: usize,
    thinking_budget: Option<usize>,
}

/// A request that is known to fit the engine that prepared it.
pub struct Prepared {
    /// Without its state, which only the tasks need.
    pub(crate) request: Request,
    pub(crate) tasks: Vec<Task>,
    pub(crate) pictures: Vec<Arc<Picture>>,
}

impl Prepared {
    /// Roughly the tokens that it costs: its longest prompt, and what the others add to that.
    pub fn tokens(&self) -> usize {
        let first = &self.tasks[0].prompt;
        let own = |task: &Task| {
            let shared =
                task.prompt.tail.iter().zip(&first.tail).take_while(|(a, b)| a == b).count();
            let candidates: usize = task.candidates.iter().map(|c| c.tokens.len() - 1).sum();
            task.prompt.tail.len() - shared + candidates
        };
        first.cells() + self.tasks.iter().map(own).sum::<usize>()
    }
}

impl Preparer {
    pub(crate) fn new(
        encoder: Encoder,
        gallery: Option<Gallery>,
        context_size: usize,
        thinking_budget: Option<usize>,
    ) -> Self {
        Self(Arc::new(Shared { encoder, gallery, context_size, thinking_budget }))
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
        let tasks = self.0.encoder.encode(request, &shown).zip(request.questions.keys());
        let tasks = tasks.map(|(task, id)| self.fitting(task?, id)).collect::<Result<_, _>>()?;
        let mut stateless = Request::new(());
        stateless.questions = request.questions.clone();
        stateless.request_id = request.request_id.clone();
        Ok(Prepared { request: stateless, tasks, pictures })
    }

    fn fitting(&self, task: Task, id: &str) -> Result<Task, Error> {
        let (cells, budget) = (task.cells(), self.0.thinking_budget.unwrap_or(0));
        let context = self.0.context_size;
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
