//! What a channel has the model do with its requests.

use std::sync::Arc;

use jet_core::hidden::Observing;
use jet_core::profile::Cascade;
use jet_core::{Image, Request, Response};

#[derive(Clone)]
pub(crate) enum Route {
    /// Answer them.
    Model,
    /// Read their hidden states, for learning.
    Observed(Observing),
    /// Have heads answer them first.
    Cascade(Arc<Cascade>),
}

impl Route {
    /// The one that this request takes. With images, the encoder costs more than a head could save.
    pub fn of(&self, request: &Request, images: &[Image]) -> &Self {
        let Self::Cascade(cascade) = self else { return self };
        let has_heads = request.questions.values().all(|question| cascade.head(question).is_some());
        if has_heads && images.is_empty() { self } else { &Self::Model }
    }

    /// Whether a response that came this way is final.
    pub fn accepts(&self, response: &Response) -> bool {
        let Self::Cascade(cascade) = self else { return true };
        Cascade::margin(response.answers.values(), cascade.wanted.as_ref()) >= cascade.least_margin
    }
}
