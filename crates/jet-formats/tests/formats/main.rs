//! The readers and writers, through the crate's public interface.

mod support;

mod corrected;
mod damage;
mod dialects;
mod documents;
mod encodings;
mod framing;
mod images;
mod labels;
mod layouts;
mod leaks;
mod nested;
mod output;
mod piped_tables;
mod profile_columns;
mod round_trip;
mod splitting;
mod states;
mod tables;
mod tags;
mod typed_tables;
mod verbatim;
