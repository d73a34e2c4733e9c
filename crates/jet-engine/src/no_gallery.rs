//! Stands for `gallery.rs` in a build without the `vision` feature: its types have no values.

use std::path::Path;
use std::sync::Arc;

use jet_core::plan::Symbol;
use jet_core::{Error, ErrorCode};
use jet_llama::{LlamaRuntime, Model};

use crate::{EngineConfig, Image};

pub(crate) enum Gallery {}

pub(crate) enum Picture {}

impl Gallery {
    pub fn load(_: &Path, _: &Arc<Model>, _: &EngineConfig) -> Result<Self, Error> {
        let message = "this build cannot read images; build Jet with the cargo feature `vision`";
        Err(Error::new(ErrorCode::Unsupported, message))
    }

    pub fn lay_out(&self, _: &[Image]) -> Result<Vec<Arc<Picture>>, Error> {
        match *self {}
    }
}

impl Picture {
    pub fn symbols(&self) -> &[Symbol] {
        match *self {}
    }
}

pub(crate) fn show(_: &mut LlamaRuntime, _: Vec<Arc<Picture>>) {}
