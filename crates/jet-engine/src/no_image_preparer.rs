//! Stands for `image_preparer.rs` in a build without the `vision` feature: its type has no values.

use std::path::Path;
use std::sync::Arc;

use jet_core::judge::ShouldStop;
use jet_core::prompt::PromptImage;
use jet_core::{Error, ErrorCode, Image};
use jet_llama::Model;

use crate::setup::Setup;

pub(crate) enum ImagePreparer {}

impl ImagePreparer {
    pub fn load(_: &Path, _: &Arc<Model>, _: &Setup) -> Result<Self, Error> {
        let message = "this build cannot read images; build Jet with the cargo feature `vision`";
        Err(Error::new(ErrorCode::Unsupported, message))
    }

    pub fn lay_out(&self, _: &[Image], _: ShouldStop) -> Result<Vec<PromptImage<'static>>, Error> {
        match *self {}
    }
}
