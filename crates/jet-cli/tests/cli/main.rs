//! Tests through the real `jet` binary, one module a topic.

mod support;

mod completions;
mod equivalence;
mod pull;
mod thinking;
