//! The text architectures that have Llama's tensors, and the settings that set each apart.

use serde_json::Value;

use super::validate::{from_config, is_positive, require};
use crate::error::{ModelError, Result};

/// llama.cpp leaves rotary positions out of every so many layers of SmolLM3, whatever a file says.
const UNROTATED_INTERVAL: u64 = 4;

/// Granite's constant factors, as transformers and as llama.cpp name them.
const GRANITE_FACTORS: [(&str, &str); 4] = [
    ("embedding_multiplier", "embedding_scale"),
    ("attention_multiplier", "attention.scale"),
    ("residual_multiplier", "residual_scale"),
    ("logits_scaling", "logit_scale"),
];

pub(super) struct Family {
    /// llama.cpp's name for it, which starts the keys of its settings.
    pub architecture: String,
    /// The settings that it has beyond Llama's.
    pub factors: Vec<(&'static str, f32)>,
}

impl Family {
    pub fn new(config: &Value) -> Result<Self> {
        let (kind, mut factors) = (&config["model_type"], Vec::new());
        match kind.as_str() {
            Some("llama") => {}
            Some("granite") => {
                for (name, key) in GRANITE_FACTORS {
                    let factor = from_config::<Option<f32>>(&config[name])?.unwrap_or(1.0);
                    // llama.cpp reads a factor of zero as no factor at all.
                    require(is_positive(factor), &format!("{name} is not positive"))?;
                    factors.push((key, factor));
                }
            }
            Some("smollm3") => check_smollm3(config)?,
            _ => return Err(ModelError::Unsupported(format!("its model_type is {kind}"))),
        }
        Ok(Self { architecture: from_config(kind)?, factors })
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
