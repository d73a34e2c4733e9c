//! A request from its submission to its response.

use jet_core::hidden::Observing;
use jet_core::judge::{Outcome, ShouldStop};
use jet_core::{Error, Image, Request};

use super::queue::Item;
use crate::document::Document;
use crate::pipeline::Pipeline;
use crate::prepare::{Prepared, PreparedQuestion};
use crate::respond::Output;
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
        observing: Option<&Observing>,
        stop: ShouldStop,
    ) -> Result<Self, Error> {
        pipeline.profile().iter().try_for_each(|profile| profile.check_request(request))?;
        let mut document = Document::open(pipeline, request, images)?;
        let prepared = match &mut document {
            Some(document) => document.prepare(pipeline, stop)?,
            None => pipeline.prepare(request, images, observing, stop)?,
        };
        Ok(Self::Open(Box::new(Open { prepared, document, parts_done: 0, outcomes: Vec::new() })))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Finished(_))
    }

    pub fn fail(&mut self, error: Error) {
        *self = Self::Finished(Err(error));
    }

    /// Scores the next part of each as one tree. A failure changes none of them.
    pub fn advance(
        all: &mut [&mut Self],
        scorer: &mut Scorer,
        stop: ShouldStop,
    ) -> Result<(), Error> {
        let questions: Vec<_> = all.iter().flat_map(|work| work.next_questions()).collect();
        let mut outcomes = scorer.outcomes(&questions, stop)?.into_iter();
        for work in all {
            let Self::Open(open) = work else { continue };
            let questions = open.prepared.parts[open.parts_done].questions.iter().copied();
            open.outcomes.extend(questions.zip(&mut outcomes));
            open.parts_done += 1;
        }
        Ok(())
    }

    /// If every part is scored, finishes or begins the next window. `count` sees the outcomes.
    /// Returns how many bytes further into its document that took it.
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

    fn next_questions(&self) -> Vec<&PreparedQuestion> {
        let Self::Open(open) = self else { return Vec::new() };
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
