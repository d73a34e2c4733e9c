//! What the `jet` command does with files, as a library.
//!
//! A [`Job`] says which model to use and how to read rows. Each of its workflows checks its files,
//! loads the model, and takes the rows through it. Wherever a path is asked for, `-` stands for
//! standard input or output.
//!
//! ```no_run
//! use jet_workflows::{EngineConfig, Job, Question};
//!
//! let job = Job::new(EngineConfig::auto()).question("spam", Question::noul("Is this spam?"));
//! for row in job.responses("messages.csv")? {
//!     let row = row?;
//!     println!("{:?}: {:?}", row.cells, row.outcome.map(|response| response.answers));
//! }
//! # Ok::<(), jet_workflows::Error>(())
//! ```
#![warn(missing_docs)]

// `Job` and the steps that every workflow begins with are in `job`. Each workflow is an `impl Job` in
// the module of its name, but `search` filters and ranks, and `measure` evaluates and calibrates.
mod agreement;
mod answerer;
mod ask;
mod channel;
mod error;
mod estimate;
mod found;
mod heads;
mod inputs;
mod job;
mod judge;
mod labelled;
mod learn;
mod measure;
mod monitor;
mod open_question;
mod rows;
mod search;
mod selection;
mod server;
mod shortcuts;
mod spool;
mod validate;
mod wanted;

pub use agreement::Agreement;
pub use ask::Verdict;
pub use estimate::EstimateOptions;
pub use found::{Excerpt, Found};
pub use jet_core::Phrase;
pub use jet_core::wire::Rejected;
pub use jet_engine::*;
pub use jet_eval::{ERROR_RATE, Evaluation, Share, Shares};
pub use jet_formats::{
    Delimiter, Encoding, Heading, InputFormat, LabelColumn, Notice, OutputFormat, Pattern,
    Questions, Quotes, Review, Split,
};
pub use job::Job;
pub use judge::JudgeOptions;
pub use labelled::Fitted;
#[doc(hidden)]
pub use learn::Cache;
pub use learn::LearnOptions;
pub use measure::{CalibrateOptions, EvaluateOptions};
pub use monitor::{Monitor, RowProgress, Summary};
#[doc(hidden)]
pub use open_question::is_open;
pub use rows::JudgedRow;
pub use search::RankOptions;
pub use selection::{Context, FilterOptions};
pub use shortcuts::Shortcut;
pub use validate::ValidateOptions;
#[doc(hidden)]
pub use wanted::answer_names;
