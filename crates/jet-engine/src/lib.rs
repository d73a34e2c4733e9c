//! Typed decisions from a local chat model, without generating text.
//!
//! Give an [`Engine`] a state and typed questions. It teacher-forces every candidate answer
//! through the model and returns their weights.
//!
//! ```no_run
//! use jet_engine::{Answer, Engine, EngineConfig, Question, Request};
//!
//! let mut engine = Engine::load(EngineConfig::auto())?;
//! let request = Request::new("The checkout service is down for every customer")
//!     .question("outage", Question::noul("Is a service down?"));
//! if let Answer::Noul { noul, .. } = engine.decide(&request)?.answers["outage"] {
//!     println!("weight of yes: {noul:.2}");
//! }
//! # Ok::<(), jet_engine::Error>(())
//! ```
#![warn(missing_docs)]

mod config;
mod deciding;
mod engine;
#[cfg_attr(not(feature = "vision"), path = "no_gallery.rs")]
mod gallery;
mod hardware;
mod image;
#[cfg(feature = "vision")]
mod image_decoding;
mod inspect;
#[doc(hidden)]
pub mod internal;
mod load;
mod model_choice;
mod model_files;
mod prepare;
mod priors;
mod respond;
mod wording;

pub use config::{Backend, EngineConfig, Execution, KvCacheType, Thinking};
pub use engine::{Engine, Stats};
pub use jet_core::{
    Answer, Error, ErrorCode, Explanation, Provenance, Question, QuestionKind, Request, Response,
    ScoredCandidate, Scoring, Thought, ThoughtEnd, Usage,
};
pub use model_files::Progress;

pub use self::image::Image;
