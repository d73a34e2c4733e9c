//! The text architectures that have Llama's tensors, and the settings that set each apart.

use serde::Deserialize;
use serde_json::Value;

use super::validate::{from_config, is_positive, require};
use crate::error::{ModelError, Result};

/// llama.cpp leaves rotary positions out of every so many layers of SmolLM3, whatever a file says.
const UNROTATED_INTERVAL: u64 = 4;

pub(super) enum Family {
    Llama,
    Granite(Multipliers),
    SmolLm3,
}

/// Granite's constant factors.
#[derive(Deserialize)]
pub(super) struct Multipliers {
    embedding_multiplier: f32,
    attention_multiplier: f32,
    residual_multiplier: f32,
    logits_scaling: f32,
}

impl Family {
    pub fn new(config: &Value) -> Result<Self> {
        let family = match config["model_type"].as_str() {
            Some("llama") => Self::Llama,
            Some("granite") => Self::Granite(from_config(config)?),
            Some("smollm3") => check_smollm3(config).map(|()| Self::SmolLm3)?,
            _ => {
                let reason = format!("its model_type is {}", config["model_type"]);
                return Err(ModelError::Unsupported(reason));
            }
        };
        // llama.cpp reads a factor of zero as no factor at all.
        let are_positive = family.factors().into_iter().all(|(_, factor)| is_positive(factor));
        require(are_positive, "one of the multipliers is not positive")?;
        Ok(family)
    }

    /// llama.cpp's name for it, which starts the keys of its settings.
    pub fn architecture(&self) -> &'static str {
        match self {
            Self::Llama => "llama",
            Self::Granite(_) => "granite",
            Self::SmolLm3 => "smollm3",
        }
    }

    /// The settings that it has beyond Llama's.
    pub fn factors(&self) -> Vec<(&'static str, f32)> {
        let Self::Granite(multipliers) = self else { return Vec::new() };
        vec![
            ("embedding_scale", multipliers.embedding_multiplier),
            ("attention.scale", multipliers.attention_multiplier),
            ("residual_scale", multipliers.residual_multiplier),
            ("logit_scale", multipliers.logits_scaling),
        ]
    }
}

fn check_smollm3(config: &Value) -> Result<()> {
    let is_usual = |(layer, rotates): (u64, &Value)| {
        *rotates == u64::from(!layer.is_multiple_of(UNROTATED_INTERVAL))
    };
    let interval = &config["no_rope_layer_interval"];
    let rotates_as_usual = match config["no_rope_layers"].as_array() {
        Some(layers) => (1..).zip(layers).all(is_usual),
        None => interval.is_null() || *interval == UNROTATED_INTERVAL,
    };
    let scaled = [&config["rope_scaling"], &config["rope_parameters"]];
    let problem = if !rotates_as_usual {
        "it leaves rotary positions out of other layers than every fourth"
    } else if config["use_sliding_window"] == true {
        "it sets use_sliding_window"
    } else if scaled.iter().any(|rope| !rope["factor"].is_null()) {
        "it scales its rotary positions"
    } else {
        return Ok(());
    };
    Err(ModelError::Unsupported(problem.into()))
}
