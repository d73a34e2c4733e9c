//! A saved response as a run with another profile would have given it.

use jet_core::profile::Profile;
use jet_core::{Answer, Error, Provenance, Response, scoring};
use serde::Deserialize;
use serde_json::Value;

use crate::text::invalid;
use crate::{Example, Run};

/// What becomes of saved responses.
#[derive(Default)]
pub struct Rescoring<'a> {
    pub profile: Option<&'a Profile>,
    /// What is known of a run that explained nothing and had no profile.
    pub plain_run: Option<Provenance>,
    pub keeps_explanations: bool,
}

impl Rescoring<'_> {
    /// The answers are in the order of the example's questions.
    pub fn response(&self, example: &Example, saved: &Value) -> Result<Response, Error> {
        let mut response = Response::deserialize(saved)
            .map_err(|cause| invalid(format!("it is not one of Jet's responses: {cause}")))?;
        let mut run = Run::default();
        run.add(example, &(&response).into())?;
        let questions = &example.request.questions;
        response.answers.sort_by_cached_key(|id, _| questions.get_index_of(id));
        if let Some(profile) = self.profile {
            self.plain_run.iter().for_each(|it| run.assume_provenance(it));
            run.apply(profile)?;
            for ((id, answer), decision) in response.answers.iter_mut().zip(run.decisions) {
                let probabilities = decision.answer.probabilities;
                *answer = scoring::answer(&questions[id], &probabilities).with_notes_of(answer);
            }
        }
        if !self.keeps_explanations {
            response.explain = None;
            response.answers.values_mut().for_each(Answer::forget_explanation);
        }
        Ok(response)
    }
}
