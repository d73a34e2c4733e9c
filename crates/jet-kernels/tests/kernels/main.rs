//! Holds every kernel that this processor can run to a plain loop.

mod attention;
mod numbers;
mod product;
