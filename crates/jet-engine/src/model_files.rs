//! Chooses a configuration's model and finds it on disk, fetching it if need be.

use jet_core::{Error, Setting, ensure};
use jet_models::{ModelFiles, ModelSpec, Store};

use crate::EngineConfig;
use crate::config::preferred_model;

/// The model that a profile was fitted on, or that began an output: its id and its SHA-256. The id is
/// what its responses called it: a name, a file's stem, or any text that `model_id` gave.
pub(crate) type Earlier<'a> = Option<(&'a str, &'a str)>;

pub(crate) fn locate(config: &EngineConfig, earlier: Earlier) -> Result<ModelFiles, Error> {
    let report = |progress| {
        if let Some(listener) = &config.progress {
            listener(progress);
        }
    };
    let with_projector = cfg!(feature = "vision") && config.vision && config.mmproj_path.is_none();
    let store = Store::from_env()?.continuing(earlier.map(|(_, hash)| hash));
    let earlier = earlier.filter(|_| !config.names_model());
    let moved =
        earlier.and_then(|(id, hash)| store.find_by_hash(id, hash, with_projector, &report));
    let mut files = match moved {
        Some(files) => files,
        None => store.resolve(&choose(config, earlier, &store)?, with_projector, &report)?,
    };
    if let Some(path) = &config.mmproj_path {
        store.check_if_cached(path, &report)?;
        files.projector = Some(path.clone());
    }
    Ok(files)
}

/// The model that the caller names, or else the earlier one, `JET_MODEL` or the default.
fn choose(config: &EngineConfig, earlier: Earlier, store: &Store) -> Result<ModelSpec, Error> {
    if let Some(path) = &config.model_path {
        return Ok(ModelSpec::file(path));
    }
    let implied = earlier.and_then(|(id, hash)| ModelSpec::name_of(id, hash));
    let implied = implied.or(preferred_model()).filter(|_| !config.names_model());
    let spec = ModelSpec::parse(implied.as_ref().unwrap_or(&config.model))?;
    if let (Some((id, _)), None) = (earlier, implied) {
        // The default's hash will be compared too, but that is not worth a download.
        ensure!(
            store.is_cached(&spec, false)?,
            "the profile or the output comes from the model {id:?}, which Jet cannot find by that \
             name; give it with ",
            Setting::Model,
        );
    }
    Ok(spec)
}
