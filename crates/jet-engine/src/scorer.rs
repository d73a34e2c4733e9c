//! Takes prepared requests through the model: priors, direct answers and hidden states, thinking.

use std::sync::Arc;

use jet_core::judge::{Judge, Outcome, Rules, ShouldStop, Thinker};
use jet_core::{Error, Question};
use jet_llama::LlamaRuntime;

use crate::prepare::{Part, Prepared, PreparedQuestion, Preparer};
use crate::priors::Priors;
use crate::respond::Responder;
use crate::stats::Effort;

/// How an engine thinks.
pub(crate) struct Deliberation {
    pub thinker: Thinker,
    /// The user's line of doubt, or a trained model's, for every type of question.
    pub below: Option<f64>,
}

impl Deliberation {
    /// A direct answer of less confidence is thought over.
    fn line_of_doubt(&self, question: &Question) -> f64 {
        // Yes and No are one token each. A mean over an option's several tokens gives much
        // flatter probabilities, so the same doubt shows there as a lower confidence.
        self.below.unwrap_or(if question.kind().is_yes_or_no() { 0.95 } else { 0.3 })
    }
}

/// One cache on the model, and the priors that were found with it.
struct Instance {
    judge: Judge<LlamaRuntime>,
    priors: Priors,
}

impl Instance {
    fn new(runtime: LlamaRuntime, rules: Rules) -> Result<Self, Error> {
        Ok(Self { judge: Judge::new(runtime, rules)?, priors: Priors::default() })
    }

    /// Adds to each outcome its question's priors, if those are to be removed.
    fn debias(
        &mut self,
        (questions, outcomes): (&[&PreparedQuestion], &mut [Outcome]),
        Method { preparer, responder, .. }: &Method,
        stop: ShouldStop,
    ) -> Result<(), Error> {
        if responder.setup.debias {
            let priors = self.priors.of(questions, preparer, &mut self.judge, stop)?;
            outcomes.iter_mut().zip(priors).for_each(|(outcome, it)| outcome.priors = it);
        }
        Ok(())
    }
}

/// All that turns tasks into outcomes.
pub(crate) struct Scorer {
    main: Instance,
    /// The model under an adapter, if that is to think.
    base: Option<Instance>,
    method: Arc<Method>,
    reported: Effort,
}

/// What an engine's scorers have in common.
pub(crate) struct Method {
    pub rules: Rules,
    /// Present if the model is to think, and can.
    pub deliberation: Option<Deliberation>,
    pub preparer: Arc<Preparer>,
    pub responder: Arc<Responder>,
}

/// Makes further scorers on the same weights and threads. It has no cache itself.
pub(crate) struct Spare {
    runtime: LlamaRuntime,
    method: Arc<Method>,
}

impl Spare {
    pub fn scorer(&self) -> Result<Scorer, Error> {
        Scorer::new(self.runtime.sibling(), self.method.clone())
    }
}

impl Scorer {
    pub fn new(runtime: LlamaRuntime, method: Arc<Method>) -> Result<Self, Error> {
        let base = runtime.base().filter(|_| method.deliberation.is_some());
        let base = base.map(|runtime| Instance::new(runtime, method.rules)).transpose()?;
        let main = Instance::new(runtime, method.rules)?;
        Ok(Self { main, base, method, reported: Effort::default() })
    }

    pub fn spare(&self) -> Spare {
        Spare { runtime: self.main.judge.runtime().sibling(), method: self.method.clone() }
    }

    /// What the model has done since the last call.
    pub fn take_effort(&mut self) -> Effort {
        let mut effort = Effort::default();
        for Instance { judge, .. } in self.base.iter().chain([&self.main]) {
            effort.tokens_evaluated += judge.tokens_evaluated();
            effort.tokens_needed += judge.tokens_needed();
            effort.images_encoded += judge.runtime().images_encoded();
            effort.layer_passes += judge.runtime().layer_passes().all;
            effort.layer_passes_skipped += judge.runtime().layer_passes().skipped;
            effort.model_time += judge.runtime().model_time();
        }
        effort.since(std::mem::replace(&mut self.reported, effort))
    }

    /// One outcome for each question of each part, in order.
    pub fn outcomes(
        &mut self,
        parts: &[(&Prepared, &Part)],
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let method @ Method { deliberation, responder, .. } = &*self.method;
        let questions: Vec<&PreparedQuestion> = parts
            .iter()
            .flat_map(|(prepared, part)| part.questions.iter().map(|&it| &prepared.questions[it]))
            .collect();
        let mut outcomes: Vec<Outcome> = vec![Outcome::default(); questions.len()];

        let direct =
            questions.iter().enumerate().filter_map(|(i, it)| Some((i, it.direct.as_ref()?)));
        let (indexes, direct): (Vec<_>, Vec<_>) = direct.unzip();
        let hidden =
            questions.iter().enumerate().filter_map(|(i, it)| Some((i, it.hidden.as_ref()?)));
        let (hidden_indexes, hidden): (Vec<_>, Vec<_>) = hidden.unzip();
        let (mut scored, vectors) = self.main.judge.score_and_tap(&direct, &hidden, stop)?;
        let among = |indexes: &[usize]| Vec::from_iter(indexes.iter().map(|&it| questions[it]));
        self.main.debias((&among(&indexes), &mut scored), method, stop)?;
        for (index, outcome) in indexes.into_iter().zip(scored) {
            let priors = questions[index].prior_of_yes.map(|it| vec![it, 0.0]).or(outcome.priors);
            outcomes[index] = Outcome { priors, ..outcome };
        }
        for (index, vectors) in hidden_indexes.into_iter().zip(vectors) {
            outcomes[index].hidden = vectors;
        }

        if let Some(deliberation) = deliberation {
            let doubtful = (0..questions.len()).filter(|&index| {
                let asked @ PreparedQuestion { question, direct, .. } = questions[index];
                let line = deliberation.line_of_doubt(question);
                direct.is_none() || responder.confidence(asked, &outcomes[index]) < line
            });
            let (indexes, doubtful): (Vec<_>, Vec<_>) =
                doubtful.filter_map(|i| Some((i, questions[i].reasoned.as_ref()?))).unzip();
            let thinking = self.base.as_mut().unwrap_or(&mut self.main);
            let mut reasoned =
                thinking.judge.think_and_score(&doubtful, &deliberation.thinker, stop)?;
            thinking.debias((&among(&indexes), &mut reasoned), method, stop)?;
            for (index, outcome) in indexes.into_iter().zip(reasoned) {
                let hidden = std::mem::take(&mut outcomes[index].hidden);
                outcomes[index] = Outcome { hidden, ..outcome };
            }
        }
        Ok(outcomes)
    }
}
