//! Jet's runtime on llama.cpp.
