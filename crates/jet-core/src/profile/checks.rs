//! Refuses to use a profile on anything but what it was fitted for.

use super::{Head, Profile, Stored};
use crate::{Conditions, Error, Question, Request, ensure, failure};

#[doc(hidden)]
impl Profile {
    /// Refuses any model file but the one that the profile was fitted on.
    pub fn check_model(&self, sha256: &str) -> Result<(), Error> {
        let Stored { model, model_sha256, .. } = &self.0;
        let command = if self.is_learned() { "learn" } else { "calibrate" };
        ensure!(
            sha256 == model_sha256,
            "the profile was fitted on a different model: {model} with SHA-256 {model_sha256}, \
             not {sha256}; use that model, or run `jet {command}` with this one"
        );
        Ok(())
    }

    /// Refuses heads that do not suit a model of so many layers, with hidden states of this width.
    pub fn check_heads(&self, layers: usize, width: usize) -> Result<(), Error> {
        for (_, Head { name, features, centres, .. }) in self.all_heads() {
            ensure!(
                features.iter().all(|feature| (1..layers).contains(&feature.layer))
                    && centres.len() == features.len() * width,
                "the profile's head {name:?} does not suit the model's layers; run `jet learn` again"
            );
        }
        Ok(())
    }

    /// Refuses other thinking, or another projector or chat template, than it was fitted with.
    pub fn check_conditions(&self, run: &Conditions) -> Result<(), Error> {
        // A profile that records none may have had any thinking, but had the model's chat template.
        let unrecorded = || Conditions { chat_template_sha256: None, ..run.clone() };
        let fitted = self.conditions.clone().unwrap_or_else(unrecorded);
        let Some(needed) = fitted.unmet_by(run) else { return Ok(()) };
        let remedy = "; use that, or fit the profile again";
        Err(failure!(InvalidConfig, "the profile was fitted with ", needed, remedy))
    }

    /// Refuses a head that has another number of answers than its question. The file knows a question
    /// only by its hash, so this cannot be told when it is read.
    pub fn check_question(&self, question: &Question) -> Result<(), Error> {
        let mut heads = self.first_head(question).into_iter().chain(self.head(question));
        let misfit = heads.find(|head| head.biases.len() != question.keys().len());
        let Some(Head { name, biases, .. }) = misfit else { return Ok(()) };
        let (found, wanted) = (biases.len(), question.keys().len());
        Err(failure!(
            InvalidRequest,
            "the profile is damaged: its head {name:?} has {found} answers, and the question has \
             {wanted}; run `jet learn` again"
        ))
    }

    /// Refuses a request that its heads or offsets would answer from other columns than their own.
    pub fn check_request(&self, request: &Request) -> Result<(), Error> {
        request.questions.values().try_for_each(|question| self.check_question(question))?;
        let is_fitted =
            |question| self.first_head(question).is_some() || self.entry(question).is_some();
        match self.columns.as_ref().filter(|columns| !columns.fit(&request.state)) {
            Some(columns) if request.questions.values().any(is_fitted) => Err(failure!(
                InvalidRequest,
                format!("the profile was fitted on the columns {:?}", columns.names()),
                "; give a state with those and no others, or fit it again on states like this"
            )
            .in_field(&["state"])),
            _ => Ok(()),
        }
    }
}
