//! Tests through the real `jet` binary, one module a topic.

mod fixtures;
mod lessons;
mod support;

mod advice;
#[cfg(any(feature = "cuda", feature = "vulkan"))]
mod backends;
mod completions;
mod debias;
mod equivalence;
mod files;
mod flag_values;
mod frozen;
#[cfg(unix)]
mod guide;
mod inspect;
mod kernels;
mod learning;
mod measuring;
mod model_choice;
#[cfg(feature = "vision")]
mod multimodal;
mod other_programs;
mod pull;
mod reference;
mod requests;
mod resume;
#[cfg(feature = "serve")]
mod serve;
mod streams;
mod tables;
mod templates;
mod thinking;
mod tiny_models;
mod transformers;
#[cfg(feature = "vision")]
mod vision;
