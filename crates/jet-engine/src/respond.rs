//! Joins a request's outcomes and the calibration profile into its response.

use jet_core::judge::{Outcome, ResponseBuilder};
use jet_core::{Question, Response, scoring};

use crate::prepare::{Prepared, PreparedQuestion};
use crate::scoring_setup::ScoringSetup;

pub(crate) struct Responder {
    pub model_id: String,
    pub setup: ScoringSetup,
    /// Known where explanations are on.
    pub model_sha256: Option<String>,
    pub counts_images: bool,
}

impl Responder {
    /// Takes one outcome for each of the request's questions.
    pub fn respond(&self, prepared: &Prepared, outcomes: Vec<Outcome>) -> Response {
        let ScoringSetup { templates, scoring: rule, debias, .. } = &self.setup;
        let request_id = prepared.request_id.clone();
        let mut response =
            ResponseBuilder::new(request_id, self.model_id.clone(), self.counts_images);
        for (asked @ PreparedQuestion { id, question, .. }, outcome) in
            prepared.questions.iter().zip(outcomes)
        {
            let weights = self.weights(question, &outcome);
            response.answer((id, question), asked.behind(&outcome), outcome, *rule, &weights);
        }
        response.finish(self.model_sha256.as_deref(), *rule, *debias, templates)
    }

    /// The confidence that the answer from this outcome would have.
    pub fn confidence(&self, question: &Question, outcome: &Outcome) -> f64 {
        scoring::confidence(&scoring::answer(question, &self.weights(question, outcome), None))
    }

    fn weights(&self, question: &Question, outcome: &Outcome) -> Vec<f64> {
        let mut scores = outcome.scores(self.setup.scoring);
        if let Some(profile) = &self.setup.profile {
            profile.adjust(question, &mut scores);
        }
        scoring::softmax(&scores)
    }
}
