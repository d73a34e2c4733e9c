//! Takes prepared requests through the model: priors first, then direct answers, then thinking.

use jet_core::judge::{Outcome, ShouldStop, Thinker};
use jet_core::{Error, Question, ThoughtEnd};

use crate::Engine;
use crate::prepare::{Prepared, Tasks};

/// How an engine thinks.
pub(crate) struct Deliberation {
    pub thinker: Thinker,
    /// The user's line of doubt, for every type of question.
    pub below: Option<f64>,
}

impl Deliberation {
    /// A direct answer of less confidence is thought over.
    fn line_of_doubt(&self, question: &Question) -> f64 {
        // Yes and No are one token each. A mean over an option's several tokens gives much
        // flatter weights, so the same doubt shows there as a lower confidence.
        self.below.unwrap_or(if matches!(question, Question::Noul { .. }) { 0.95 } else { 0.3 })
    }
}

/// How many questions an engine has thought about.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thoughts {
    /// All of them.
    pub all: u64,
    /// Those whose budget ran out.
    pub cut_short: u64,
}

impl Engine {
    /// One outcome for each question of each request, in order.
    pub(crate) fn outcomes(
        &mut self,
        batch: &[Prepared],
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let priors = match &mut self.priors {
            Some(priors) => priors.of(batch, &self.preparer, &mut self.judge, stop)?,
            None => Vec::new(),
        };
        let with_prior = |index: usize, outcome: Outcome| Outcome {
            priors: priors.get(index).cloned().flatten(),
            ..outcome
        };
        let questions = batch.iter().flat_map(|prepared| prepared.request.questions.values());
        let tasks: Vec<&Tasks> = batch.iter().flat_map(|prepared| &prepared.tasks).collect();
        let mut outcomes: Vec<Option<Outcome>> = vec![None; tasks.len()];

        let direct = tasks.iter().enumerate().filter_map(|(i, it)| Some((i, it.direct.as_ref()?)));
        let (indexes, direct): (Vec<_>, Vec<_>) = direct.unzip();
        for (index, outcome) in indexes.into_iter().zip(self.judge.score(&direct, stop)?) {
            outcomes[index] = Some(with_prior(index, outcome));
        }

        if let Some(deliberation) = &self.deliberation {
            let doubtful =
                questions.zip(&outcomes).enumerate().filter(|(_, (question, direct))| {
                    let line = deliberation.line_of_doubt(question);
                    direct.as_ref().is_none_or(|it| self.responder.confidence(question, it) < line)
                });
            let (indexes, doubtful): (Vec<_>, Vec<_>) =
                doubtful.filter_map(|(i, _)| Some((i, tasks[i].reasoned.as_ref()?))).unzip();
            let reasoned = self.judge.think_and_score(&doubtful, &deliberation.thinker, stop)?;
            for (index, outcome) in indexes.into_iter().zip(reasoned) {
                let end = outcome.thought.as_ref().map(|thought| thought.end);
                self.thoughts.all += 1;
                self.thoughts.cut_short += u64::from(end == Some(ThoughtEnd::Budget));
                outcomes[index] = Some(with_prior(index, outcome));
            }
        }
        Ok(outcomes.into_iter().flatten().collect())
    }
}
