//! The readers and writers, through the crate's public interface.

mod support;

mod framing;
mod images;
mod output;
mod states;
mod tables;
