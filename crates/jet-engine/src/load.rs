//! Assembles an engine from its configuration. What is cheap to check comes before any download.

use std::sync::Arc;
use std::time::Instant;

use jet_core::chat::ChatTemplate;
use jet_core::judge::{Judge, Rules, Thinker};
use jet_core::prompt::{Encoder, Tokenizer};
use jet_core::{Error, ErrorCode};
use jet_llama::{LlamaRuntime, Model, Options};

use crate::deciding::{Deliberation, Thoughts};
use crate::gallery::Gallery;
use crate::prepare::{Encoders, Preparer};
use crate::priors::Priors;
use crate::respond::Responder;
use crate::wording::Wording;
use crate::{Engine, EngineConfig, Execution, KvCacheType, Stats, Thinking, hardware, model_files};

pub(crate) fn load(config: EngineConfig) -> Result<Engine, Error> {
    let started = Instant::now();
    config.check()?;
    let wording = Wording::read(&config)?;
    let placement = hardware::placement(&config)?;
    let device_readout = hardware::device_readout()?;
    let threads = hardware::threads(&config);

    let files = model_files::locate(&config, wording.model_used_before(&config))?;
    if let Some(profile) = &wording.profile {
        profile.check_model(&model_files::sha256(&files.model)?)?;
    }
    let model = Arc::new(Model::load(&files.model, placement)?);
    let model_id = config.model_id.clone().unwrap_or_else(|| files.id.clone());
    hardware::log_placement(&model_id, &model, threads);

    let chat = chat_template(&model)?;
    let reasoning = wants_reasoning(config.thinking, &chat)?;
    let tokenizer = Arc::new(Tokenizer::new(model.clone()));
    let encoder = |reasoning| {
        Encoder::new(&wording.templates, &chat, tokenizer.clone(), reasoning, config.explain)
    };
    let reasoned = reasoning.then(|| encoder(true)).transpose()?;
    let deliberation = reasoned.as_ref().and_then(Encoder::end_marker).map(|marker| {
        let (tokenizer, end_marker) = (tokenizer.clone(), marker.to_owned());
        let (budget, seed) = (config.thinking_tokens, config.seed);
        let thinker = Thinker { tokenizer, end_marker, budget, seed };
        Deliberation { thinker, below: config.thinking_below }
    });
    let encoders = Encoders {
        direct: encoder(false)?,
        always_thinks: reasoned.is_some() && config.thinking != Thinking::Unsure,
        reasoned: reasoned.map(|encoder| (encoder, config.thinking_tokens)),
    };
    let gallery = files.projector.as_deref().map(|path| Gallery::load(path, &model, &config));
    let gallery = gallery.transpose()?;

    let trained = model.facts().trained_context;
    let context_size = config.context_size.unwrap_or(trained);
    if context_size > trained {
        tracing::warn!(
            "the model was trained on {trained} tokens; longer prompts get poor answers"
        );
    }
    let options = Options {
        threads,
        sequences: config.max_sequences,
        batch_tokens: config.micro_batch,
        output_rows: config.max_output_rows,
        quantised_cache: config.kv_cache_type == KvCacheType::Q8_0,
        device_readout,
        image_tokens: if gallery.is_some() { config.image_token_cap() } else { 0 },
    };
    let rules = Rules {
        scoring: wording.scoring,
        reference: config.execution == Execution::Reference,
        // A profile or a prior can raise a pruned candidate, and profiles are fitted on explanations.
        prune: wording.profile.is_none() && !wording.debias && !config.explain,
        context_size,
    };
    let judge = Judge::new(LlamaRuntime::new(model, options)?, rules)?;
    let model_sha256 = config.explain.then(|| model_files::sha256(&files.model)).transpose()?;
    Ok(Engine {
        judge,
        priors: wording.debias.then(|| Priors::new(wording.scoring)),
        deliberation,
        thoughts: Thoughts::default(),
        responder: Responder { model_id, wording, model_sha256, counts_images: gallery.is_some() },
        preparer: Preparer::new(encoders, gallery, context_size),
        stats: Stats { load_seconds: started.elapsed().as_secs_f64(), ..Stats::default() },
        files,
        config,
    })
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
        (Thinking::Required, Err(cause)) => {
            Err(Error::new(ErrorCode::Unsupported, format!("--thinking required: {cause}")))
        }
    }
}
