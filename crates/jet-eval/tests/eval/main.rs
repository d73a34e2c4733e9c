//! Metrics and fitting on simulated runs. The commands are tested in `jet-cli`.

mod distilling;
mod estimating;
mod fitting;
mod frozen;
mod learning;
mod matching;
mod metrics;
mod support;
mod tags;
