//! Chooses the model where the user has named none.

use jet_core::{Error, ErrorCode};
use jet_models::{ModelSpec, Store};

use crate::EngineConfig;
use crate::model_files::unavailable;

/// The model that a profile was fitted on, or that began an output.
pub(crate) struct UsedBefore<'a> {
    /// What its responses called it: a name, a file's stem, or any text that `--model-id` gave.
    pub id: &'a str,
    pub sha256: &'a str,
}

/// The model that was used before, or else `JET_MODEL`. `None` leaves the default.
pub(crate) fn implied(
    config: &EngineConfig,
    before: Option<UsedBefore>,
) -> Result<Option<String>, Error> {
    let preferred = std::env::var("JET_MODEL").ok().filter(|name| !name.trim().is_empty());
    let Some(UsedBefore { id, sha256 }) = before else { return Ok(preferred) };
    if let Some(name) = ModelSpec::name_of(id, sha256) {
        return Ok(Some(name));
    }
    // The default's hash will be compared too, but that is not worth a download.
    let is_cached = || Store::from_env()?.is_cached(&ModelSpec::parse(&config.model)?, false);
    if preferred.is_some() || is_cached().map_err(unavailable)? {
        return Ok(preferred);
    }
    let message = format!(
        "the profile or the output comes from the model {id:?}, which Jet cannot find by that \
         name; give it with --model"
    );
    Err(Error::new(ErrorCode::InvalidConfig, message))
}
