//! Learns a head for each question from hidden states, where that beats calibrating. A head is a
//! linear classifier. The zero-shot answer is the one that the model gives without it.
//!
//! 1. `dataset.rs` collects the examples.
//! 2. `plan.rs` sorts them into tasks, one a question, and samples the rows that the model is to read.
//!    `features.rs` tells the caller what to compute, and says how the results are read back.
//! 3. `selection.rs` calibrates the zero-shot answers, and has `head.rs` choose each task's head:
//!    - `search.rs` picks the layer, poolings and penalty, by cross-validating `ridge.rs`;
//!    - `readout.rs` turns that regression's outputs into calibrated scores;
//!    - `stacking.rs` combines those with the zero-shot answer;
//!    - `comparison.rs` keeps the head alone, the stack, or only the calibration.
//! 4. The caller computes the chosen features of the other rows. `head.rs` then fits on all the
//!    labels, through `regression.rs`, and `selection.rs` puts the heads in the profile.
//! 5. `report.rs` says what was learned, and `predict.rs` measures the profile on a test set.
//!
//! Steps 3 and 4 see a task's rows as a `TrainingSet`.

mod comparison;
mod dataset;
mod features;
mod head;
mod plan;
mod predict;
mod readout;
mod regression;
mod report;
mod ridge;
mod search;
mod selection;
mod stacking;
mod training_set;

pub use dataset::Dataset;
pub use features::{FeatureRequest, FeatureStore, PendingRow};
pub use plan::{PlanOptions, TrainingPlan};
pub(crate) use regression::Scaling;
pub use report::TrainingReport;
pub(crate) use ridge::Ridge;
pub use selection::Selection;
