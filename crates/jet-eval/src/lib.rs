//! Measures Jet's answers against labels, and fits calibration profiles. It runs no model.
//!
//! Each [`Example`] joins its response in a [`Judged`] set, which becomes an [`Evaluation`] or,
//! through [`fit`], a profile. This crate is internal: people use `jet eval` and `jet calibrate`.

mod decision;
mod error;
mod evaluation;
mod example;
mod fit;
mod judged;
mod metrics;
mod report;

pub use evaluation::Evaluation;
pub use example::Example;
pub use fit::{FitOptions, Fitted, fit};
pub use judged::Judged;
