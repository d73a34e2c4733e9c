//! Joins a request's outcomes and the calibration profile into its response.

use jet_core::Response;
use jet_core::judge::{Outcome, ResponseBuilder};

use crate::prepare::Prepared;
use crate::wording::Wording;

pub(crate) struct Responder {
    pub model_id: String,
    pub wording: Wording,
    /// Known where explanations are on.
    pub model_sha256: Option<String>,
    pub counts_images: bool,
}

impl Responder {
    /// Takes one outcome for each of the request's questions.
    pub fn respond(
        &self,
        prepared: &Prepared,
        outcomes: impl Iterator<Item = Outcome>,
    ) -> Response {
        let Wording { templates, scoring: rule, profile, .. } = &self.wording;
        let request_id = prepared.request.request_id.clone();
        let mut response =
            ResponseBuilder::new(request_id, self.model_id.clone(), self.counts_images);
        let questions = prepared.request.questions.iter().zip(&prepared.tasks);
        for (((id, question), task), outcome) in questions.zip(outcomes) {
            response.answer((id, question), task, outcome, *rule, |scores| {
                if let Some(profile) = profile {
                    profile.adjust(question, scores);
                }
            });
        }
        response.finish(self.model_sha256.as_deref(), *rule, templates)
    }
}
