//! Jet's model catalogue, downloads, cache and safetensors importer.
