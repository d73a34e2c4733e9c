//! The files that Jet reads and writes.
