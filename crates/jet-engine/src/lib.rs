//! Typed decisions from a local chat model, without generating text.
//!
//! Give an [`Engine`] a state and typed questions. It teacher-forces every candidate answer
//! through the model and returns their probabilities.
//!
//! ```no_run
//! use jet_engine::{Answer, Engine, EngineConfig, Question, Request};
//!
//! let mut engine = Engine::load(EngineConfig::auto())?;
//! let request = Request::new("The checkout service is down for every customer")
//!     .question("outage", Question::noul("Is a service down?"));
//! if let Answer::Noul { noul, .. } = engine.decide(&request)?.answers["outage"] {
//!     println!("probability of yes: {noul:.2}");
//! }
//! # Ok::<(), jet_engine::Error>(())
//! ```
#![warn(missing_docs)]

mod config;
mod document;
mod encoders;
mod engine;
mod fingerprint;
mod hardware;
#[cfg(feature = "vision")]
mod image_decoding;
#[cfg_attr(not(feature = "vision"), path = "no_image_preparer.rs")]
mod image_preparer;
mod inspect;
mod loaded_model;
mod model_files;
mod pipeline;
mod prepare;
mod priors;
mod respond;
mod route;
mod scheduler;
mod scorer;
mod settings;
mod setup;
mod size;
mod stats;

pub use config::{Backend, EngineConfig, Execution, KvCacheType};
pub use engine::Engine;
pub use inspect::{describe_machine, describe_model};
pub use jet_core::profile::Profile;
pub use jet_core::{
    Answer, AnsweredBy, Error, ErrorCode, Explanation, Image, Provenance, Question, QuestionKind,
    Request, Response, ScoredCandidate, Scoring, Thinking, Thought, ThoughtEnd, Usage,
};
pub use jet_models::Progress;
pub use scheduler::{Batching, Canceller, Responses, Submitter};
#[doc(hidden)]
pub use settings::Settings;
pub use stats::Stats;
