//! All the work on a request that does not need the model's weights.

use jet_core::debias::NEUTRAL_STATES;
use jet_core::judge::{Outcome, ShouldStop, check_stop};
use jet_core::prompt::{Encoder, PromptImage, Task};
use jet_core::{Error, ErrorCode, Image, Question, Request, Setting, failure, phrase, wire};
use serde_json::Value;

use crate::image_preparer::ImagePreparer;
use crate::size::{self, Size};

/// Validates, renders and tokenises requests on any thread.
pub(crate) struct Preparer {
    pub direct: Encoder,
    /// For prompts that open a reasoning block, with the most tokens that its body may have.
    pub reasoned: Option<(Encoder, usize)>,
    /// Whether every question is thought about, with no direct answer first.
    pub always_thinks: bool,
    pub images: Option<ImagePreparer>,
    pub context_size: usize,
}

/// A request that is known to fit the engine that prepared it.
pub(crate) struct Prepared {
    pub request_id: Option<Value>,
    pub questions: Vec<PreparedQuestion>,
    pub parts: Vec<Part>,
}

/// Those of a request's questions that are scored in one turn.
pub(crate) struct Part {
    pub questions: Vec<usize>,
    pub size: Size,
}

/// A question, and the ways in which it may be put. It has at least one.
pub(crate) struct PreparedQuestion {
    pub id: String,
    pub question: Question,
    pub direct: Option<Task>,
    pub reasoned: Option<Task>,
}

impl PreparedQuestion {
    /// The task that gave this outcome.
    pub fn behind(&self, outcome: &Outcome) -> &Task {
        self.reasoned.as_ref().filter(|_| outcome.thought.is_some()).unwrap_or_else(|| self.first())
    }

    pub fn images(&self) -> usize {
        self.first().prompt.pictures.len()
    }

    fn first(&self) -> &Task {
        self.direct.as_ref().or(self.reasoned.as_ref()).expect("a question has a task")
    }
}

impl Preparer {
    /// Fails with whatever can be known without running the model. `stop` is asked before each
    /// image and question.
    pub fn prepare(
        &self,
        request: &Request,
        images: &[Image],
        stop: ShouldStop,
    ) -> Result<Prepared, Error> {
        check_stop(stop)?;
        wire::validate(request)?;
        let shown = self.lay_out(images, stop)?;
        let encode = |encoder: &Encoder, budget| -> Result<Vec<Task>, Error> {
            let fit = |(task, (id, question)): (Result<Task, Error>, (&String, _))| {
                check_stop(stop)?;
                let without_list = || encoder.cells_with_two_options(request, question, &shown);
                self.fitting(task, budget, id, without_list)
            };
            encoder.encode(request, &shown).zip(&request.questions).map(fit).collect()
        };
        let reasoned = self.reasoned.as_ref().map(|(encoder, budget)| encode(encoder, *budget));
        let mut reasoned = reasoned.transpose()?.into_iter().flatten();
        let direct = if self.always_thinks { Vec::new() } else { encode(&self.direct, 0)? };
        let mut direct = direct.into_iter();
        let with_tasks = |(id, question): (&String, &Question)| PreparedQuestion {
            id: id.clone(),
            question: question.clone(),
            direct: direct.next(),
            reasoned: reasoned.next(),
        };
        let questions: Vec<_> = request.questions.iter().map(with_tasks).collect();
        let parts = self.parts(&questions, images.len());
        Ok(Prepared { request_id: request.request_id.clone(), questions, parts })
    }

    /// The question put directly about each neutral state, in place of a request's own.
    pub fn probes(&self, prepared: &PreparedQuestion) -> Result<Vec<Task>, Error> {
        let probe = |state| self.direct.probe(&prepared.question, state, prepared.images());
        NEUTRAL_STATES
            .into_iter()
            .map(|it| self.fitting(probe(it), 0, &prepared.id, || None))
            .collect()
    }

    fn lay_out<'a>(
        &self,
        images: &'a [Image],
        stop: ShouldStop,
    ) -> Result<Vec<PromptImage<'a>>, Error> {
        let id_bytes: usize = images.iter().flat_map(|image| &image.id).map(String::len).sum();
        if id_bytes > wire::MAX_TEXT_BYTES {
            return Err(wire::too_much_text().in_field(&["images"]));
        }
        match &self.images {
            _ if images.is_empty() => Ok(Vec::new()),
            Some(preparer) => preparer.lay_out(images, stop),
            None => Err(failure!(
                Unsupported,
                "no image projector is loaded; use a vision model such as smolvlm-256m, or give \
                 the model's projector with ",
                Setting::MmprojPath,
            )
            .in_field(&["images"])),
        }
    }

    fn parts(&self, questions: &[PreparedQuestion], images: usize) -> Vec<Part> {
        let tasks: Vec<&Task> = questions.iter().map(PreparedQuestion::first).collect();
        let thinking = self.reasoned.as_ref().map_or(0, |(_, budget)| *budget);
        let sized = |questions: Vec<usize>| {
            let own: Vec<&Task> = questions.iter().map(|&index| tasks[index]).collect();
            Part { questions, size: Size::of(&own, images, thinking) }
        };
        size::parts(&tasks).into_iter().map(sized).collect()
    }

    /// `without_list` is about what a choice would need if its options were not listed.
    fn fitting(
        &self,
        task: Result<Task, Error>,
        budget: usize,
        id: &str,
        without_list: impl FnOnce() -> Option<usize>,
    ) -> Result<Task, Error> {
        let context = self.context_size;
        let (about, cells) = match task {
            Ok(task) if task.cells() + budget <= context => return Ok(task),
            Ok(task) => ("", task.cells()),
            Err(error) if error.code() == ErrorCode::ContextOverflow => ("far more than ", context),
            Err(error) => return Err(error),
        };
        let thinking =
            if budget > 0 { format!(" and {budget} more for thinking") } else { "".into() };
        let raise = phrase!("raise ", Setting::ContextSize);
        let remedy = match without_list().filter(|unlisted| unlisted + budget <= context) {
            Some(_) if cells >= context => phrase!(
                "leave the options out of the prompt with ",
                Setting::Template.set_to("unlisted"),
                ", or ",
                raise,
            ),
            _ if budget == 0 || cells >= context => phrase!(raise, " or shorten the text"),
            _ => phrase!(raise, " or lower ", Setting::ThinkingTokens),
        };
        let error = failure!(
            ContextOverflow,
            "the prompt and its longest answer need {about}{cells} tokens{thinking}, but the context \
             holds {context}; ",
            remedy,
        );
        Err(error.past_limit(context as u64).in_field(&["questions", id]))
    }
}
