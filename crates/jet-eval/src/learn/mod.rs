//! Learns a head for each question from hidden states, where that beats calibrating.
//!
//! A [`Study`] holds the rows, and its [`Syllabus`] says what the model is to read. A [`Draft`]
//! chooses each question's recipe from that, names what more it needs, and then gives the profile.

mod account;
mod blend;
mod cache;
mod draft;
mod evidence;
pub mod exam;
mod inputs;
mod leaning;
mod lesson;
mod plan;
mod readout;
mod recipe;
mod ridge;
mod study;
mod syllabus;
mod tag_mix;
mod training;
mod verdict;

pub use account::Account;
pub use cache::Cache;
pub use draft::Draft;
pub use study::{Errand, Needs, Study};
pub use syllabus::{LearnOptions, Syllabus};
