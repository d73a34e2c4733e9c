//! Learns a head for each question from hidden states, where that beats calibrating.
//!
//! A [`Dataset`] holds the rows, and its [`TrainingPlan`] says what the model is to read. A [`Selection`]
//! chooses each question's recipe from that, names what more it needs, and then gives the profile.

mod blend;
mod cache;
mod dataset;
mod evidence;
mod inputs;
mod leaning;
mod lesson;
mod plan;
mod predict;
mod readout;
mod recipe;
mod report;
mod ridge;
mod selection;
mod store;
mod tag_mix;
mod task_fit;
mod training;
mod verdict;

pub use cache::Cache;
pub use dataset::{Dataset, FeatureRequest, PendingRow};
pub use plan::{LearnOptions, TrainingPlan};
pub use report::TrainingReport;
pub use selection::Selection;
pub use store::{FeatureStore, Key};
