//! What answers a job's requests: an engine in this process, or a server.

use std::sync::Arc;

use jet_core::profile::Cascade;
use jet_core::{Fingerprint, failure};
use jet_engine::{Batching, Engine, Response, Stats};

use crate::channel::Channel;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::server::Server;

#[derive(Clone, Debug)]
pub(crate) enum Answerer {
    Engine(Arc<Engine>),
    Server(Server),
}

impl Answerer {
    /// Requests go first to the `cascade`, if there is one.
    pub fn channel(
        &self,
        batching: Batching,
        cascade: Option<Arc<Cascade>>,
        monitor: &Monitor,
    ) -> Channel<Response> {
        match self {
            Self::Engine(it) => Channel::of_engine(it.channel_through(batching, cascade), monitor),
            Self::Server(it) => it.channel(cascade.is_some(), monitor),
        }
    }

    /// For work that is more than answering.
    pub fn engine(&self) -> Result<&Arc<Engine>> {
        let Self::Engine(engine) = self else {
            return Err(failure!(Unsupported, "a server can only ask, filter, rank and judge"));
        };
        Ok(engine)
    }

    pub fn model_id(&self) -> &str {
        match self {
            Self::Engine(engine) => engine.model_id(),
            Self::Server(server) => &server.settings.model,
        }
    }

    pub fn takes_images(&self) -> bool {
        match self {
            Self::Engine(engine) => engine.takes_images(),
            Self::Server(server) => server.settings.takes_images,
        }
    }

    pub fn is_debiased(&self) -> bool {
        match self {
            Self::Engine(engine) => engine.is_debiased(),
            Self::Server(server) => server.settings.debias,
        }
    }

    pub fn fingerprint(&self) -> Result<Fingerprint> {
        match self {
            Self::Engine(engine) => engine.typed_fingerprint(),
            Self::Server(server) => server.fingerprint(),
        }
    }

    /// A server does not count for each client.
    pub fn stats(&self) -> Stats {
        self.engine().map(|engine| engine.stats()).unwrap_or_default()
    }
}
