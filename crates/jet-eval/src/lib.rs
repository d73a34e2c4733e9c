//! Statistics and fitting for Jet. It runs no model and opens no file.
//!
//! - **Evaluating.** Add each [`Example`] with its [`Answers`] to a [`Run`], and measure that with
//!   [`Evaluation`].
//! - **Calibrating.** Give such a run to [`calibrate`].
//! - **Learning.** Add examples to a [`Dataset`]. Its [`TrainingPlan`] leads to a [`Selection`] of
//!   heads, and that to a profile. Each step has a [`FeatureRequest`] for hidden states, which the
//!   caller has the model compute and puts in a [`FeatureStore`].
//! - **Distilling.** A [`Distillation`] has a [`Teacher`] answer some rows, and trains heads that keep a
//!   [`Promise`].
//! - **Estimating.** Add each [`Example`] to a [`Survey`], which asks for a sample and gives [`Shares`].

mod answers;
mod baseline;
mod calibrate;
mod case;
mod copies;
mod cross_validation;
mod distil;
mod evaluation;
mod example;
mod groups;
mod learn;
mod logistic;
mod metrics;
mod minimise;
mod one_class;
mod prediction;
mod recall;
mod report;
mod rescoring;
mod run;
mod shares;
mod target;
mod text;

pub use answers::Answers;
pub use calibrate::{Calibration, CalibrationOptions, calibrate};
pub use case::Key;
pub use distil::{
    Certified, Distillation, Obstacle, Promise, Teacher, Trained, question_key, response_of,
};
pub use evaluation::{ERROR_RATE, Evaluation};
pub use example::Example;
pub use learn::{
    Dataset, FeatureRequest, FeatureStore, PendingRow, PlanOptions, Selection, TrainingPlan,
    TrainingReport,
};
pub use one_class::drop_labels_of_one_class;
pub use rescoring::Rescoring;
pub use run::Run;
pub use shares::{MOST_GROUPS, Share, Shares, Survey};
