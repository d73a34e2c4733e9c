//! A request from its submission to its response.

use jet_core::Error;
use jet_core::judge::{Outcome, ShouldStop};

use super::queue::Item;
use crate::document::Document;
use crate::prepare::{Part, Prepared};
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
    parts_done: usize,
    /// Each with its question's index.
    outcomes: Vec<(usize, Outcome)>,
}

impl Work {
    pub fn new(prepared: Prepared, document: Option<Document>) -> Self {
        Self::Open(Box::new(Open { prepared, document, parts_done: 0, outcomes: Vec::new() }))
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
        let parts: Vec<_> = all.iter().filter_map(|work| work.next_part()).collect();
        let mut outcomes = scorer.outcomes(&parts, stop)?.into_iter();
        for work in all {
            let Self::Open(open) = work else { continue };
            let questions = open.prepared.parts[open.parts_done].questions.iter().copied();
            open.outcomes.extend(questions.zip(&mut outcomes));
            open.parts_done += 1;
        }
        Ok(())
    }

    /// If every part is scored, finishes or begins the next window. `respond` gets an outcome for
    /// each question in order. Returns how many bytes further into its document that took it.
    pub fn conclude(
        &mut self,
        respond: impl FnOnce(&Prepared, Vec<Outcome>) -> Output,
    ) -> Result<usize, Error> {
        let Self::Open(open) = self else { return Ok(0) };
        if open.parts_done < open.prepared.parts.len() {
            return Ok(0);
        }
        open.outcomes.sort_by_key(|(question, _)| *question);
        let outcomes = open.outcomes.drain(..).map(|(_, outcome)| outcome).collect();
        let mut output = respond(&open.prepared, outcomes);
        if let Some(document) = &mut open.document {
            let before = document.bytes_read();
            let Some(whole) = document.absorb(output.response) else {
                (open.prepared, open.parts_done) = (document.prepare(&|| false)?, 0);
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

    fn next_part(&self) -> Option<(&Prepared, &Part)> {
        let Self::Open(open) = self else { return None };
        Some((&open.prepared, open.prepared.parts.get(open.parts_done)?))
    }
}

impl Item for Work {
    fn size(&self) -> Size {
        match (self, self.next_part()) {
            (_, None) => Size { tokens: 1, thinking: 0 },
            // A document fills its batch, or dozens would be in memory and none answered early.
            (Self::Open(open), Some((_, part))) if open.document.is_some() => {
                Size { tokens: part.size.tokens.max(BATCH_TOKENS), ..part.size }
            }
            (_, Some((_, part))) => part.size,
        }
    }
}
