//! Tests through the real `jet` binary, one module a topic.

mod fixtures;
mod support;
mod training_rows;

mod advice;
mod agreement;
#[cfg(any(feature = "cuda", feature = "vulkan"))]
mod backends;
#[cfg(target_os = "linux")]
mod cgroups;
mod chat_images;
mod chat_templates;
mod completions;
mod debias;
mod decision_models;
mod default_model;
mod equivalence;
mod estimate;
#[cfg(target_os = "linux")]
mod exits;
mod figures;
mod files;
mod flag_values;
mod folders;
mod frozen;
mod grep;
#[cfg(unix)]
mod guide;
mod independence;
mod inline_questions;
mod inspect;
mod kernels;
mod learning;
mod long_lists;
mod measuring;
mod model_choice;
#[cfg(feature = "vision")]
mod multimodal;
mod ollama_layouts;
mod other_programs;
mod overflow;
mod profiles;
mod pull;
mod readout;
mod reference;
mod replacing;
mod reports;
mod requests;
mod resume;
mod review;
mod saved_answers;
#[cfg(feature = "serve")]
mod serve;
mod shell;
mod shortcuts;
mod single_level;
mod streams;
mod tables;
mod tags;
mod templates;
mod thinking;
mod tiny_models;
mod transformers;
mod typed_tables;
#[cfg(feature = "vision")]
mod vision;
mod warnings;
mod windows;
