//! What a channel has the model do with its requests.

use std::sync::Arc;

use jet_core::hidden::Observing;
use jet_core::profile::Cascade;
use jet_core::{Image, Request, Response, Wanted};

#[derive(Clone)]
pub(crate) enum Route {
    /// Answer them.
    Model,
    /// Read their hidden states, for learning.
    Observed(Observing),
    /// Have heads answer them first. With a wanted answer, those need only be sure of that one.
    Cascade(Arc<Cascade>, Option<Wanted>),
}

impl Route {
    /// The one that this request takes. With images, the encoder costs more than a head could save.
    pub fn of(&self, request: &Request, images: &[Image]) -> &Self {
        let Self::Cascade(cascade, _) = self else { return self };
        let has_heads = request.questions.values().all(|question| cascade.head(question).is_some());
        if has_heads && images.is_empty() { self } else { &Self::Model }
    }

    /// Whether a response that came this way is final.
    pub fn accepts(&self, response: &Response) -> bool {
        let Self::Cascade(cascade, wanted) = self else { return true };
        Cascade::margin(response.answers.values(), wanted.as_ref()) >= cascade.least_margin
    }
}
