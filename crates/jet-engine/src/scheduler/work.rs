//! A request from its submission to its response.

use jet_core::Error;
use jet_core::judge::{Outcome, ShouldStop};

use super::queue::Item;
use crate::prepare::{Part, Prepared};
use crate::scorer::Scorer;
use crate::size::Size;

pub(super) struct Work {
    /// A request that has failed still holds its place in its channel's order.
    request: Result<Prepared, Error>,
    parts_done: usize,
    /// Each with its question's index.
    outcomes: Vec<(usize, Outcome)>,
}

impl Work {
    pub fn new(request: Result<Prepared, Error>) -> Self {
        Self { request, parts_done: 0, outcomes: Vec::new() }
    }

    pub fn is_finished(&self) -> bool {
        self.next_part().is_none()
    }

    pub fn fail(&mut self, error: Error) {
        self.request = Err(error);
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
            let questions = work.next_part().map(|(_, part)| part.questions.clone());
            work.outcomes.extend(questions.into_iter().flatten().zip(&mut outcomes));
            work.parts_done += 1;
        }
        Ok(())
    }

    /// Of finished work: the request, and an outcome for each of its questions in order.
    pub fn into_outcomes(mut self) -> Result<(Prepared, Vec<Outcome>), Error> {
        self.outcomes.sort_by_key(|(question, _)| *question);
        Ok((self.request?, self.outcomes.into_iter().map(|(_, outcome)| outcome).collect()))
    }

    fn next_part(&self) -> Option<(&Prepared, &Part)> {
        let prepared = self.request.as_ref().ok()?;
        Some((prepared, prepared.parts.get(self.parts_done)?))
    }
}

impl Item for Work {
    fn size(&self) -> Size {
        self.next_part().map_or(Size { tokens: 1, thinking: 0 }, |(_, part)| part.size)
    }
}
