//! The readers and writers, through the crate's public interface.

mod support;

mod corrected;
mod dialects;
mod encodings;
mod framing;
mod images;
mod labels;
mod layouts;
mod output;
mod states;
mod tables;
mod tags;
mod verbatim;
