//! Jet's metrics, profile fitting and reports.
