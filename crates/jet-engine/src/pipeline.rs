//! Assembles an engine from its configuration. What is cheap to check comes before any download.

use std::sync::{Arc, Mutex};

use jet_core::chat::ChatTemplate;
use jet_core::judge::{Rules, Thinker};
use jet_core::profile::Profile;
use jet_core::prompt::{Encoder, Tokenizer};
use jet_core::{Error, Provenance, Reworded, Setting, Templates, failure};
use jet_llama::{Model, Options};
use jet_models::Store;

use crate::image_preparer::ImagePreparer;
use crate::loaded_model::LoadedModel;
use crate::setup::Setup;
use crate::{EngineConfig, Execution, KvCacheType, Thinking, hardware, model_files};

/// All that is settled when an engine loads, and shared by its threads. A request passes through
/// `prepare` on its caller's thread, and then through `scorer` and `respond` on the model's.
pub(crate) struct Pipeline {
    pub setup: Setup,
    pub loaded: Arc<LoadedModel>,
    pub model_id: String,
    /// Whether an adapter makes the direct answers calibrated.
    pub is_trained: bool,
    pub tokenizer: Arc<Tokenizer>,
    pub direct: Encoder,
    /// For probes of the model under an adapter, if that is to think and have its priors removed.
    pub base: Option<Encoder>,
    /// For prompts that open a reasoning block. Present if the model is to think, and can.
    pub reasoned: Option<Encoder>,
    pub thinker: Option<Thinker>,
    /// For the prompts whose hidden states the profile's heads read, or else those that learning does.
    pub hidden: Encoder,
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

        let chat = chat_template(model)?;
        let reasoning = wants_reasoning(config.thinking, &chat)?;
        let tokenizer = Arc::new(Tokenizer::new(model.clone()));
        let trained_context = facts.trained_context;
        let context_size = config.context_size.unwrap_or(trained_context);
        let encoder = |templates, chat, reasoning| {
            Encoder::new(
                (templates, setup.scoring),
                chat,
                tokenizer.clone(),
                reasoning,
                config.explain,
            )
            .map(|encoder| encoder.for_context(context_size))
        };
        // An adapter cannot write, so the model under it thinks, from prompts that it can read.
        let (default, trained_chat) = (Templates::default(), ChatTemplate::trained());
        let of_base =
            if setup.templates == Templates::trained() { &default } else { &setup.templates };
        let direct_chat = if is_trained { &trained_chat } else { &chat };
        let reasoned = reasoning.then(|| encoder(of_base, &chat, true)).transpose()?;
        let debiases_base = reasoning && is_trained && config.debias;
        let base = debiases_base.then(|| encoder(of_base, &chat, false)).transpose()?;
        let thinker = reasoned.as_ref().and_then(Encoder::end_marker).map(|marker| {
            let (tokenizer, end_marker) = (tokenizer.clone(), marker.to_owned());
            Thinker { tokenizer, end_marker, budget: config.thinking_tokens, seed: config.seed }
        });
        let direct = encoder(&setup.templates, direct_chat, false)?;
        let profile = config.profile.as_deref();
        profile.iter().try_for_each(|it| it.check_heads(facts.layers as usize, facts.width))?;
        let current = setup.templates.for_hidden_states();
        let hidden_templates = profile.and_then(|it| it.hidden_templates.as_ref());
        let hidden = encoder(hidden_templates.unwrap_or(&current), direct_chat, false)?;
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
                device_readout: if reasoning { Some(false) } else { device_readout },
                image_tokens: if images.is_some() { setup.image_tokens } else { 0 },
                is_base: false,
            },
            rules: Rules {
                scoring: setup.scoring,
                reference: config.execution == Execution::Reference,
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
            direct,
            base,
            reasoned,
            thinker,
            hidden,
            images,
        })
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.setup.config.profile.as_deref()
    }

    pub fn layers(&self) -> usize {
        self.loaded.model.facts().layers as usize
    }
}

pub(crate) fn chat_template(model: &Model) -> Result<ChatTemplate, Error> {
    let source = model.facts().chat_template.as_deref().filter(|source| !source.trim().is_empty());
    if source.is_none() {
        tracing::warn!(
            "the model has no chat template, so it gets a plain prompt; answers may be poor"
        );
    }
    let [bos, eos] = model.boundary_texts();
    ChatTemplate::new(source, &bos, &eos)
}

fn wants_reasoning(thinking: Thinking, chat: &ChatTemplate) -> Result<bool, Error> {
    match (thinking, chat.frame(true, true)) {
        (Thinking::Disabled, _) => Ok(false),
        (_, Ok(_)) => Ok(true),
        (Thinking::Auto | Thinking::Unsure, Err(_)) => {
            tracing::info!("the model has no reasoning block, so it is scored directly");
            Ok(false)
        }
        (_, Err(cause)) => {
            Err(failure!(Unsupported, Setting::Thinking.set_to(thinking), ": ", cause))
        }
    }
}
