//! Chooses the model where the user has named none.

use jet_core::{Error, ErrorCode, Setting, failure};
use jet_models::{ModelError, ModelSpec, Store};

use crate::EngineConfig;
use crate::config::preferred_model;

/// The model that a profile was fitted on, or that began an output.
pub(crate) struct UsedBefore<'a> {
    /// What its responses called it: a name, a file's stem, or any text that `model_id` gave.
    pub id: &'a str,
    pub sha256: &'a str,
}

/// The model that was used before, or else `JET_MODEL`. `None` leaves the default.
pub(crate) fn implied(
    config: &EngineConfig,
    before: Option<UsedBefore>,
) -> Result<Option<String>, Error> {
    let preferred = preferred_model();
    let Some(UsedBefore { id, sha256 }) = before else { return Ok(preferred) };
    if let Some(name) = ModelSpec::name_of(id, sha256) {
        return Ok(Some(name));
    }
    // The default's hash will be compared too, but that is not worth a download.
    let is_cached = || Store::from_env()?.is_cached(&ModelSpec::parse(&config.model)?, false);
    if preferred.is_some() || is_cached().map_err(unavailable)? {
        return Ok(preferred);
    }
    Err(failure!(
        InvalidConfig,
        "the profile or the output comes from the model {id:?}, which Jet cannot find by that \
         name; give it with ",
        Setting::Model,
    ))
}

pub(crate) fn unavailable(error: ModelError) -> Error {
    let code = match error {
        ModelError::InvalidSpec(_) => ErrorCode::InvalidConfig,
        ModelError::Unsupported(_) => ErrorCode::Unsupported,
        _ => ErrorCode::ModelUnavailable,
    };
    Error::new(code, error.to_string())
}
