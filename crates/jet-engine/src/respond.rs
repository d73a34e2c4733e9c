//! Joins a request's outcomes and the calibration profile into its response.

use jet_core::hidden::{DirectAnswer, Observation};
use jet_core::judge::{Outcome, ResponseBuilder};
use jet_core::prompt::HiddenTask;
use jet_core::{Provenance, Question, Response, scoring};

use crate::prepare::{Prepared, PreparedQuestion};
use crate::scoring_setup::ScoringSetup;

pub(crate) struct Responder {
    pub model_id: String,
    pub setup: ScoringSetup,
    /// Known where explanations are on.
    pub model_sha256: Option<String>,
    pub counts_images: bool,
    /// The model's.
    pub layers: usize,
}

impl Responder {
    /// Takes one outcome for each of the request's questions.
    pub fn respond(&self, prepared: &Prepared, outcomes: Vec<Outcome>) -> Response {
        let rule = self.setup.scoring;
        let request_id = prepared.request_id.clone();
        let mut response =
            ResponseBuilder::new(request_id, self.model_id.clone(), self.counts_images);
        for (asked @ PreparedQuestion { id, question, .. }, outcome) in
            prepared.questions.iter().zip(outcomes)
        {
            if let Some(hidden) = asked.hidden.as_ref().filter(|_| prepared.is_observed) {
                response.observe(self.observation(asked, hidden, outcome));
                continue;
            }
            let weights = self.weights(question, &outcome);
            response.answer((id, question), asked.behind(&outcome), outcome, rule, &weights);
        }
        response.finish(self.provenance())
    }

    /// None unless explanations are on.
    pub fn provenance(&self) -> Option<Provenance> {
        let ScoringSetup { templates, scoring, debias, .. } = &self.setup;
        let model_sha256 = self.model_sha256.clone()?;
        Some(Provenance::new(model_sha256, *scoring, *debias, templates.clone()))
    }

    /// The confidence that the answer from this outcome would have.
    pub fn confidence(&self, question: &Question, outcome: &Outcome) -> f64 {
        scoring::confidence(&scoring::answer(question, &self.weights(question, outcome), None))
    }

    fn weights(&self, question: &Question, outcome: &Outcome) -> Vec<f64> {
        let mut scores = outcome.scores(self.setup.scoring);
        if let Some(profile) = &self.setup.profile {
            match profile.head(question) {
                Some(head) => scores = head.scores(question, &outcome.hidden, &scores),
                None => profile.adjust(question, &mut scores),
            }
        }
        scoring::softmax(&scores)
    }

    fn observation(
        &self,
        asked: &PreparedQuestion,
        hidden: &HiddenTask,
        outcome: Outcome,
    ) -> Observation {
        let direct = asked.is_scored().then(|| {
            let task = asked.behind(&outcome);
            let tokens: usize = task.candidates.iter().map(|it| it.tokens.len()).sum();
            DirectAnswer {
                scores: outcome.scores(self.setup.scoring),
                tokens_per_candidate: tokens as f64 / task.candidates.len() as f64,
                tokens: outcome.tokens_needed.saturating_sub(asked.shared_start),
            }
        });
        Observation {
            features: hidden.features.to_vec(),
            vectors: outcome.hidden,
            layers: self.layers,
            state_tokens: hidden.cells(hidden.state.clone()),
            prompt_tokens: hidden.cells(hidden.state.start..usize::MAX),
            direct,
        }
    }
}
