//! Assembles an engine from its configuration. What is cheap to check comes before any download.

use std::sync::{Arc, Mutex};

use jet_core::judge::{Rules, Thinker};
use jet_core::profile::Profile;
use jet_core::prompt::{Encoder, Tokenizer};
use jet_core::{Error, Provenance, Reworded, Templates};
use jet_llama::Options;
use jet_models::Store;

use crate::encoders::Encoders;
use crate::image_preparer::ImagePreparer;
use crate::loaded_model::LoadedModel;
use crate::setup::Setup;
use crate::{EngineConfig, Execution, KvCacheType, hardware, model_files};

/// All that is settled when an engine loads, and shared by its threads. A request passes through
/// `prepare` on its caller's thread, and then through `scorer` and `respond` on the model's.
pub(crate) struct Pipeline {
    pub setup: Setup,
    pub loaded: Arc<LoadedModel>,
    pub model_id: String,
    /// Whether an adapter makes the direct answers calibrated.
    pub is_trained: bool,
    pub tokenizer: Arc<Tokenizer>,
    pub encoders: Encoders,
    pub thinker: Option<Thinker>,
    pub images: Option<ImagePreparer>,
    pub rules: Rules,
    pub options: Options,
    /// Known where explanations are on.
    pub provenance: Option<Provenance>,
    pub reworded: Mutex<Reworded>,
}

impl Pipeline {
    pub fn load(mut config: EngineConfig) -> Result<Self, Error> {
        let shared = config.loaded.take().filter(|(choice, _)| *choice == config.model_choice());
        let mut setup = Setup::new(config)?;
        let config = &setup.config;
        let placement = hardware::placement(config)?;
        let device_readout = hardware::device_readout()?;

        let files = match &shared {
            Some((_, loaded)) => loaded.files.clone(),
            None => model_files::locate(config, setup.earlier_model())?,
        };
        let is_trained = files.adapter.is_some();
        if let Some(profile) = &config.profile {
            profile.check_model(&Store::from_env()?.sha256_of_model(&files)?)?;
            profile.check_conditions(&setup.conditions(&files)?)?;
        } else if is_trained && config.template.is_none() {
            setup.templates = Templates::trained();
        }
        let model_id = config.model_id.clone().unwrap_or_else(|| files.id.clone());
        let load = || LoadedModel::load(&model_id, files, placement);
        let loaded = shared.map_or_else(|| load().map(Arc::new), |(_, loaded)| Ok(loaded))?;
        let (LoadedModel { model, files, .. }, facts) = (&*loaded, loaded.model.facts());

        let tokenizer = Arc::new(Tokenizer::new(model.clone()));
        let trained_context = facts.trained_context;
        let context_size = config.context_size.unwrap_or(trained_context);
        let encoders = Encoders::new(&mut setup, model, &tokenizer, context_size)?;
        let config = &setup.config;
        let thinker = encoders.reasoned.as_ref().and_then(Encoder::end_marker).map(|marker| {
            let (tokenizer, end_marker) = (tokenizer.clone(), marker.to_owned());
            Thinker { tokenizer, end_marker, budget: config.thinking_tokens, seed: config.seed }
        });
        let profile = config.profile.as_deref();
        profile.iter().try_for_each(|it| it.check_heads(facts.layers_of_body(), facts.width))?;
        let images =
            files.projector.as_deref().map(|path| ImagePreparer::load(path, model, &setup));
        let images = images.transpose()?;

        if context_size > trained_context {
            tracing::warn!(
                "the model was trained on {trained_context} tokens; longer prompts get poor answers"
            );
        }
        Ok(Self {
            options: Options {
                sequences: config.max_sequences,
                batch_tokens: config.micro_batch,
                output_rows: config.max_output_rows,
                quantised_cache: config.kv_cache_type == KvCacheType::Q8_0,
                // Thinking reads whole rows of logits, and a context cannot switch to that for free.
                device_readout: if thinker.is_some() { Some(false) } else { device_readout },
                image_tokens: if images.is_some() { setup.image_tokens } else { 0 },
                is_base: false,
            },
            rules: Rules {
                scoring: setup.scoring,
                reference: config.execution == Execution::Reference,
                is_bidirectional: facts.is_encoder(),
                // A profile or a prior can raise a pruned candidate, and profiles are fitted on
                // explanations.
                prune: profile.is_none_or(Profile::is_only_cascade)
                    && !config.debias
                    && !config.explain,
                context_size,
                short_context: facts.short_context,
            },
            provenance: config.explain.then(|| setup.provenance(files)).transpose()?,
            model_id,
            reworded: Mutex::default(),
            setup,
            loaded,
            is_trained,
            tokenizer,
            encoders,
            thinker,
            images,
        })
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.setup.config.profile.as_deref()
    }

    pub fn layers(&self) -> usize {
        self.loaded.model.facts().layers_of_body()
    }
}
