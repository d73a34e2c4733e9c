//! How a pass over the rows spares the model: by heads, and by the answers that it has given already.

use std::collections::HashMap;
use std::sync::Arc;

use jet_core::hash::sha256;
use jet_core::profile::Cascade;
use jet_core::wire::Envelope;
use jet_core::{Question, Request, Response, Wanted};
use jet_eval::Key;

use crate::job::Job;

#[derive(Clone, Default)]
pub(crate) struct Heads {
    pub cascade: Option<Arc<Cascade>>,
    pub known: Arc<Known>,
}

/// What the model has answered ahead of its turn.
#[derive(Default)]
pub(crate) struct Known {
    /// Stands for the questions and the engine.
    pub salt: String,
    pub responses: HashMap<Key, Response>,
}

impl Known {
    pub fn key(&self, request: &Request) -> Key {
        sha256(format!("{}{}", self.salt, request.state))
    }

    /// The response to this row or a copy of it.
    pub fn get(&self, Envelope { request, images, .. }: &Envelope) -> Option<Response> {
        let key = (!self.responses.is_empty() && images.is_empty()).then(|| self.key(request))?;
        let mut response = self.responses.get(&key)?.clone();
        response.request_id.clone_from(&request.request_id);
        Some(response)
    }
}

impl Job {
    /// Those of the profile, if they were checked for this use: for whole answers, or for whether a
    /// question gets the wanted one.
    pub(crate) fn saved_heads(&self, usage: Option<(&Question, &Wanted)>) -> Heads {
        let Some(profile) = &self.engine.profile else { return Heads::default() };
        let has_order_of = |question: &Question| {
            profile
                .asked()
                .is_some_and(|asked| asked.values().all(|it| it.keys() == question.keys()))
        };
        let was_checked = |cascade: &Arc<Cascade>| match (&cascade.wanted, usage) {
            (None, usage) => {
                usage.is_none_or(|(question, it)| it.follows_from_answer(question.kind()))
            }
            (Some(own), usage) => {
                usage.is_some_and(|(question, it)| own == it && has_order_of(question))
            }
        };
        let cascade = profile.cascade.clone().filter(was_checked);
        if cascade.is_none() && profile.cascade.is_some() {
            self.monitor.warn("the profile's head was checked for another threshold or filter, so the model answers every row");
        }
        Heads { cascade, ..Heads::default() }
    }
}
