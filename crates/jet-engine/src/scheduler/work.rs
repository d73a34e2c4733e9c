//! A request from its submission to its response.

use jet_core::judge::{Outcome, ShouldStop};
use jet_core::{Error, Image, Request};

use super::queue::Item;
use crate::document::Document;
use crate::pipeline::Pipeline;
use crate::prepare::{Prepared, PreparedQuestion};
use crate::respond::Output;
use crate::route::Route;
use crate::scorer::Scorer;
use crate::size::{BATCH_TOKENS, Size};

pub(super) enum Work {
    Open(Box<Open>),
    /// A request that is over still holds its place in its channel's order.
    Finished(Result<Box<Output>, Error>),
}

pub(super) struct Open {
    /// The request, or its document's current window.
    prepared: Prepared,
    /// While heads have the request, the same one for the model. So a row that the model could not
    /// read fails, however sure the heads are.
    fallback: Option<Prepared>,
    document: Option<Document>,
    /// Between turns, this is less than the number of parts.
    parts_done: usize,
    /// Each with its question's index.
    outcomes: Vec<(usize, Outcome)>,
}

impl Work {
    /// Prepares a request, or its first window.
    pub fn begin(
        pipeline: &Pipeline,
        request: &Request,
        images: &[Image],
        route: &Route,
        stop: ShouldStop,
    ) -> Result<Self, Error> {
        pipeline.profile().iter().try_for_each(|profile| profile.check_request(request))?;
        let truncated = pipeline.truncate(request)?;
        let (is_truncated, request) = (truncated.is_some(), truncated.as_ref().unwrap_or(request));
        let prepare = |route| {
            pipeline.prepare(request, images, route, stop).map(|it| Prepared { is_truncated, ..it })
        };
        let mut document = Document::open(pipeline, request, images)?;
        let (fallback, prepared) = match (&mut document, route.of(request, images)) {
            (Some(document), _) => (None, document.prepare(pipeline, stop)?),
            (None, route @ Route::Cascade(..)) => (Some(prepare(&Route::Model)?), prepare(route)?),
            (None, route) => (None, prepare(route)?),
        };
        let open = Open { prepared, fallback, document, parts_done: 0, outcomes: Vec::new() };
        Ok(Self::Open(Box::new(open)))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Finished(_))
    }

    pub fn fail(&mut self, error: Error) {
        *self = Self::Finished(Err(error));
    }

    /// Scores the next part of each as one tree, and those that heads have as another, whose passes
    /// can then end early. A failure changes none of them.
    pub fn advance(
        all: &mut [&mut Self],
        scorer: &mut Scorer,
        stop: ShouldStop,
    ) -> Result<(), Error> {
        let questions = |by_heads| {
            all.iter().flat_map(|work| work.next_questions(by_heads)).collect::<Vec<_>>()
        };
        let mut of_heads = scorer.outcomes_for_heads(&questions(true), stop)?.into_iter();
        let mut of_model = scorer.outcomes(&questions(false), stop)?.into_iter();
        for work in all {
            let Self::Open(open) = work else { continue };
            let outcomes = if open.fallback.is_some() { &mut of_heads } else { &mut of_model };
            let questions = open.prepared.parts[open.parts_done].questions.iter().copied();
            open.outcomes.extend(questions.zip(outcomes));
            open.parts_done += 1;
        }
        Ok(())
    }

    /// If every part is scored, finishes, goes on to the model or begins the next window. `count` sees
    /// the outcomes. Returns how many bytes further into its document that took it.
    pub fn conclude(
        &mut self,
        pipeline: &Pipeline,
        count: impl FnOnce(&[Outcome]),
    ) -> Result<usize, Error> {
        let Self::Open(open) = self else { return Ok(0) };
        if open.parts_done < open.prepared.parts.len() {
            return Ok(0);
        }
        open.outcomes.sort_by_key(|(question, _)| *question);
        let outcomes: Vec<_> = open.outcomes.drain(..).map(|(_, outcome)| outcome).collect();
        count(&outcomes);
        let mut output = pipeline.respond(&open.prepared, outcomes);
        if let Some(fallback) = open.fallback.take()
            && !open.prepared.route.accepts(&output.response)
        {
            (open.prepared, open.parts_done) = (fallback, 0);
            return Ok(0);
        }
        if let Some(document) = &mut open.document {
            let before = document.bytes_read();
            let Some(whole) = document.absorb(pipeline, output.response) else {
                (open.prepared, open.parts_done) = (document.prepare(pipeline, &|| false)?, 0);
                return Ok(document.bytes_read() - before);
            };
            output.response = whole;
        }
        *self = Self::Finished(Ok(Box::new(output)));
        Ok(0)
    }

    /// None unless it is finished.
    pub fn into_output(self) -> Option<Result<Output, Error>> {
        let Self::Finished(result) = self else { return None };
        Some(result.map(|output| *output))
    }

    fn next_questions(&self, by_heads: bool) -> Vec<&PreparedQuestion> {
        let open = match self {
            Self::Open(open) if open.fallback.is_some() == by_heads => open,
            _ => return Vec::new(),
        };
        let Prepared { questions, parts, .. } = &open.prepared;
        parts[open.parts_done].questions.iter().map(|&index| &questions[index]).collect()
    }
}

impl Item for Work {
    fn size(&self) -> Size {
        let Self::Open(open) = self else { return Size { tokens: 1, thinking: 0 } };
        let size = open.prepared.parts[open.parts_done].size;
        // A document fills its batch, or dozens would be in memory and none answered early.
        let least = if open.document.is_some() { BATCH_TOKENS } else { 0 };
        Size { tokens: size.tokens.max(least), ..size }
    }
}
