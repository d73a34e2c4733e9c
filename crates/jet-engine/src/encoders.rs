//! Chooses the prompts that a model gets. This is where the engine tells a decision model from a chat
//! model: the tasks of both go the same way from here on.

use std::sync::Arc;

use jet_core::chat::ChatTemplate;
use jet_core::decision::{DecisionModel, Kind};
use jet_core::prompt::{Encoder, Tokenizer};
use jet_core::{Error, Scoring, Setting, Templates, Thinking, failure, phrase};
use jet_llama::Model;

use crate::setup::Setup;

pub(crate) struct Encoders {
    pub direct: Encoder,
    /// For probes of the model under an adapter, if that is to think and have its priors removed.
    pub base: Option<Encoder>,
    /// For prompts that open a reasoning block. Present if the model is to think, and can.
    pub reasoned: Option<Encoder>,
    /// For the prompts whose hidden states the profile's heads read, or else those that learning does.
    pub hidden: Encoder,
}

impl Encoders {
    pub fn new(
        setup: &mut Setup,
        model: &Model,
        tokenizer: &Arc<Tokenizer>,
        context_size: usize,
    ) -> Result<Self, Error> {
        let all = match &model.facts().decision {
            Some(decision) => Self::for_decisions(setup, decision, tokenizer)?,
            None => Self::for_chat(setup, model, tokenizer)?,
        };
        let sized = |encoder: Encoder| encoder.for_context(context_size);
        let (base, reasoned) = (all.base.map(sized), all.reasoned.map(sized));
        Ok(Self { direct: sized(all.direct), base, reasoned, hidden: sized(all.hidden) })
    }

    fn for_decisions(
        setup: &mut Setup,
        model: &DecisionModel,
        tokenizer: &Arc<Tokenizer>,
    ) -> Result<Self, Error> {
        refuse_chat_settings(setup, model.kind)?;
        // A long list is read like any other.
        if setup.config.scoring.is_none() && setup.config.profile.is_none() {
            setup.scoring = Scoring::Mean;
        }
        let encoder = || Encoder::for_decisions(model, tokenizer.clone(), setup.config.explain);
        Ok(Self { direct: encoder()?, base: None, reasoned: None, hidden: encoder()? })
    }

    fn for_chat(setup: &Setup, model: &Model, tokenizer: &Arc<Tokenizer>) -> Result<Self, Error> {
        let Setup { config, templates, scoring, .. } = setup;
        let chat = chat_template(setup, model)?;
        let reasoning = wants_reasoning(config.thinking, &chat)?;
        let encoder = |templates, chat, reasoning| {
            Encoder::new((templates, *scoring), chat, tokenizer.clone(), reasoning, config.explain)
        };
        // An adapter cannot write, so the model under it thinks, from prompts that it can read.
        let (default, trained_chat) = (Templates::default(), ChatTemplate::trained());
        let of_base = if *templates == Templates::trained() { &default } else { templates };
        let has_trained_chat = model.has_adapter() && setup.chat_template.is_none();
        let direct_chat = if has_trained_chat { &trained_chat } else { &chat };
        let debiases_base = reasoning && model.has_adapter() && config.debias;
        let current = templates.for_hidden_states();
        let hidden = config.profile.as_ref().and_then(|it| it.hidden_templates.as_ref());
        Ok(Self {
            reasoned: reasoning.then(|| encoder(of_base, &chat, true)).transpose()?,
            base: debiases_base.then(|| encoder(of_base, &chat, false)).transpose()?,
            direct: encoder(templates, direct_chat, false)?,
            hidden: encoder(hidden.unwrap_or(&current), direct_chat, false)?,
        })
    }
}

pub(crate) fn can_think(setup: &Setup, model: &Model) -> Result<bool, Error> {
    Ok(model.facts().decision.is_none() && chat_template(setup, model)?.frame(true, true).is_ok())
}

fn refuse_chat_settings(Setup { config, scoring, .. }: &Setup, kind: Kind) -> Result<(), Error> {
    let (reason, setting) = match (config.thinking, scoring) {
        (Thinking::Required, _) => ("cannot think", Setting::Thinking),
        (_, Scoring::Sum | Scoring::Constrained) => ("has a readout of its own", Setting::Scoring),
        _ if config.template.is_some() => ("has a prompt of its own", Setting::Template),
        _ if config.chat_template.is_some() => ("has a prompt of its own", Setting::ChatTemplate),
        (Thinking::Disabled, _) => return Ok(()),
        _ => {
            tracing::info!("a decision model cannot think, so it is scored directly");
            return Ok(());
        }
    };
    Err(kind.refusal(phrase!("{reason}; leave out ", setting)))
}

fn chat_template(setup: &Setup, model: &Model) -> Result<ChatTemplate, Error> {
    let source = setup.chat_template.as_ref().or(model.facts().chat_template.as_ref());
    let source = source.map(String::as_str).filter(|source| !source.trim().is_empty());
    if source.is_none() {
        tracing::warn!(
            "the model has no chat template, so it gets a plain prompt and answers may be poor; \
             give it one with --chat-template"
        );
    }
    let [bos, eos] = model.boundary_texts();
    ChatTemplate::new(source, &bos, &eos).map_err(|error| match &setup.config.chat_template {
        Some(path) => error.at(path.display().to_string()),
        None => error,
    })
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
