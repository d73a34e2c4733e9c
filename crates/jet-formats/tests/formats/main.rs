//! The readers and writers, through the crate's public interface.

mod support;

mod corrected;
mod dialects;
mod encodings;
mod framing;
mod images;
mod labels;
mod layouts;
mod leaks;
mod output;
mod profile_columns;
mod round_trip;
mod states;
mod tables;
mod tags;
mod verbatim;
