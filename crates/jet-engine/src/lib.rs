//! Typed decisions from a local chat model, without generating text.
