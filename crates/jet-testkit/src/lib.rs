//! Tiny generated models and other support for Jet's tests.
