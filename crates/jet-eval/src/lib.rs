//! Measures Jet's answers against labels, and fits and learns profiles. It runs no model.
//!
//! Each [`Example`] joins its response in a [`Judged`] set, which becomes an [`Evaluation`] or,
//! through [`fit`], a profile. Examples in a [`Study`] become one through a [`Draft`].
//! This crate is internal: people use `jet eval`, `jet calibrate` and `jet learn`.

mod comparison;
mod copies;
mod decision;
mod error;
mod evaluation;
mod example;
mod fit;
mod folds;
mod held_out;
mod judged;
mod label;
mod learn;
mod metrics;
mod minimise;
mod one_class;
mod recall;
mod reissue;
mod reply;
mod report;
mod row_name;

pub use evaluation::Evaluation;
pub use example::Example;
pub use fit::{FitOptions, Fitted, fit};
pub use judged::Judged;
pub use learn::{Account, Cache, Draft, Errand, LearnOptions, Needs, Study, Syllabus, exam};
pub use one_class::drop_labels_of_one_class;
pub use reissue::Reissue;
pub use reply::Verdicts;
