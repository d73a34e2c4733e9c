//! Assembles an engine from its configuration. What is cheap to check comes before any download.

use std::sync::{Arc, Mutex};

use jet_core::chat::ChatTemplate;
use jet_core::hidden::Feature;
use jet_core::judge::{Rules, Thinker};
use jet_core::prompt::{Encoder, Tokenizer};
use jet_core::{Error, Setting, Templates, failure, trained};
use jet_llama::{LlamaRuntime, Model, Options};

use crate::fingerprint::{conditions, provenance};
use crate::image_preparer::ImagePreparer;
use crate::loaded_model::LoadedModel;
use crate::prepare::Preparer;
use crate::respond::Responder;
use crate::scorer::{Deliberation, Method, Scorer};
use crate::scoring_setup::ScoringSetup;
use crate::{EngineConfig, Execution, KvCacheType, Thinking, hardware, model_files};

pub(crate) struct Loaded {
    pub model: Arc<LoadedModel>,
    pub scorer: Scorer,
    pub preparer: Arc<Preparer>,
    pub responder: Arc<Responder>,
}

pub(crate) fn load(config: &mut EngineConfig) -> Result<Loaded, Error> {
    config.check()?;
    let mut setup = ScoringSetup::read(config)?;
    let config = &*config;
    let placement = hardware::placement(config)?;
    let device_readout = hardware::device_readout()?;

    let shared = config.loaded.clone().filter(|loaded| loaded.serves(config));
    let files = match &shared {
        Some(loaded) => loaded.files.clone(),
        None => model_files::locate(config, setup.model_used_before(config))?,
    };
    let is_trained = files.adapter.is_some();
    if is_trained && config.template.is_none() && setup.profile.is_none() {
        setup.templates = Templates::trained();
    }
    if let Some(profile) = &setup.profile {
        profile.check_model(&model_files::sha256_of_model(&files)?)?;
        profile.check_conditions(&conditions(config, &files, &setup)?)?;
    }
    let load_model = || LoadedModel::load(files, placement, config).map(Arc::new);
    let loaded = shared.map_or_else(load_model, Ok)?;
    let LoadedModel { model, files, workers, .. } = &*loaded;
    let model_id = config.model_id.clone().unwrap_or_else(|| files.id.clone());

    let chat = chat_template(model)?;
    let reasoning = wants_reasoning(config.thinking, &chat)?;
    let tokenizer = Arc::new(Tokenizer::new(model.clone()));
    let trained_context = model.facts().trained_context;
    let context_size = config.context_size.unwrap_or(trained_context);
    let encoder = |templates, chat, reasoning| {
        Encoder::new((templates, setup.scoring), chat, tokenizer.clone(), reasoning, config.explain)
            .map(|encoder| encoder.for_context(context_size))
    };
    // An adapter cannot write, so the model under it thinks, from prompts that it can read.
    let (default, trained_chat) = (Templates::default(), ChatTemplate::trained());
    let of_base = if setup.templates == Templates::trained() { &default } else { &setup.templates };
    let direct_chat = if is_trained { &trained_chat } else { &chat };
    let reasoned = reasoning.then(|| encoder(of_base, &chat, true)).transpose()?;
    let debiases_base = reasoning && is_trained && setup.debias;
    let base = debiases_base.then(|| encoder(of_base, &chat, false)).transpose()?;
    let deliberation = reasoned.as_ref().and_then(Encoder::end_marker).map(|marker| {
        let (tokenizer, end_marker) = (tokenizer.clone(), marker.to_owned());
        let (budget, seed) = (config.thinking_tokens, config.seed);
        let thinker = Thinker { tokenizer, end_marker, budget, seed };
        let below = config.thinking_below.or(is_trained.then_some(trained::THINKS_BELOW));
        Deliberation { thinker, below }
    });
    let direct = encoder(&setup.templates, direct_chat, false)?;
    let (layers, profile) = (model.facts().layers as usize, setup.profile.clone());
    profile.iter().try_for_each(|profile| profile.check_heads(layers, model.facts().width))?;
    let current = setup.templates.for_hidden_states();
    let hidden_templates = profile.as_ref().and_then(|it| it.hidden_templates());
    let hidden = encoder(hidden_templates.unwrap_or(&current), direct_chat, false)?;
    let images =
        files.projector.as_deref().map(|path| ImagePreparer::load(path, model, config, &setup));
    let images = images.transpose()?;

    if context_size > trained_context {
        tracing::warn!(
            "the model was trained on {trained_context} tokens; longer prompts get poor answers"
        );
    }
    let options = Options {
        sequences: config.max_sequences,
        batch_tokens: config.micro_batch,
        output_rows: config.max_output_rows,
        quantised_cache: config.kv_cache_type == KvCacheType::Q8_0,
        // Thinking reads whole rows of logits, and a context cannot switch between the two for free.
        device_readout: if reasoning { Some(false) } else { device_readout },
        image_tokens: if images.is_some() { setup.image_tokens } else { 0 },
        is_base: false,
    };
    let rules = Rules {
        scoring: setup.scoring,
        reference: config.execution == Execution::Reference,
        // A profile or a prior can raise a pruned candidate, and profiles are fitted on explanations.
        prune: setup.profile.is_none() && !setup.debias && !config.explain,
        context_size,
        short_context: model.facts().short_context,
    };
    let provenance = config.explain.then(|| provenance(config, files, &setup)).transpose()?;
    let counts_images = images.is_some();
    let responder = Arc::new(Responder { model_id, setup, provenance, counts_images, layers });
    let preparer = Arc::new(Preparer {
        direct,
        base,
        always_thinks: reasoned.is_some() && config.thinking != Thinking::Unsure,
        reasoned: reasoned.map(|encoder| (encoder, config.thinking_tokens)),
        hidden,
        learning_features: Feature::candidates(layers).into(),
        profile,
        reworded: Mutex::default(),
        images,
        context_size,
        windows: config.windows,
        is_trained,
        tokenizer: tokenizer.clone(),
    });
    let method =
        Method { rules, deliberation, preparer: preparer.clone(), responder: responder.clone() };
    let runtime = LlamaRuntime::new(model.clone(), workers.clone(), options);
    let scorer = Scorer::new(runtime, Arc::new(method))?;
    Ok(Loaded { model: loaded, scorer, preparer, responder })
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
