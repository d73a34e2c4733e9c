//! The settings and tensors of a text model of Llama's shape, under llama.cpp's names.

use std::f64::consts::TAU;

use serde::Deserialize;
use serde_json::Value;

use super::family::Family;
use super::tensors::{Metadata, Role, Tensor};
use super::validate::{check_sizes, from_config, is_positive, require};
use super::{defaults, mixture};
use crate::error::{ModelError, Result};

#[derive(Deserialize)]
struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    vocab_size: u32,
    rms_norm_eps: f32,
    rope_theta: f64,
    tie_word_embeddings: bool,
}

/// Llama 3's stretching of the slow rotary frequencies.
#[derive(Deserialize)]
struct RopeScaling {
    factor: f64,
    low_freq_factor: f64,
    high_freq_factor: f64,
    original_max_position_embeddings: f64,
}

pub(super) struct Llama {
    config: Config,
    family: Family,
    /// What the checkpoint's tensor names start with.
    prefix: &'static str,
    kv_heads: u32,
    head_size: u32,
    rope_base: f32,
    rope_scaling: Option<RopeScaling>,
}

impl Llama {
    pub fn new(json: &Value, prefix: &'static str) -> Result<Self> {
        let json = &defaults::text(json);
        let family = Family::new(json)?;
        refuse_variants(json)?;
        let config: Config = from_config(json)?;
        let heads = config.num_attention_heads;
        let kv_heads = config.num_key_value_heads.unwrap_or(heads);
        let head_size = config.head_dim.unwrap_or(config.hidden_size / heads.max(1));
        check_sizes(&[
            ("hidden_size", config.hidden_size, 1 << 16),
            ("intermediate_size", config.intermediate_size, 1 << 20),
            ("num_hidden_layers", config.num_hidden_layers, 512),
            ("num_attention_heads", heads, 1024),
            ("num_key_value_heads", kv_heads, heads),
            ("head_dim", head_size, 1024),
            ("max_position_embeddings", config.max_position_embeddings, 1 << 30),
            ("vocab_size", config.vocab_size, 1 << 21),
        ])?;
        require(heads.is_multiple_of(kv_heads), "the heads do not divide among the key heads")?;
        require(head_size.is_multiple_of(2), "head_dim is odd")?;
        require(is_positive(config.rms_norm_eps), "rms_norm_eps is not positive")?;
        let (rope_base, rope_scaling) = read_rope(json, config.rope_theta)?;
        Ok(Self { config, family, prefix, kv_heads, head_size, rope_base, rope_scaling })
    }

    pub fn width(&self) -> u32 {
        self.config.hidden_size
    }

    pub fn vocabulary_size(&self) -> usize {
        self.config.vocab_size as usize
    }

    pub fn metadata(&self) -> Metadata<String> {
        let (config, architecture) = (&self.config, self.family.architecture.as_str());
        let shared: Metadata = vec![
            ("vocab_size", config.vocab_size.into()),
            ("context_length", config.max_position_embeddings.into()),
            ("embedding_length", config.hidden_size.into()),
            ("feed_forward_length", config.intermediate_size.into()),
            ("block_count", config.num_hidden_layers.into()),
            ("attention.head_count", config.num_attention_heads.into()),
            ("attention.head_count_kv", self.kv_heads.into()),
            ("attention.key_length", self.head_size.into()),
            ("attention.value_length", self.head_size.into()),
            ("attention.layer_norm_rms_epsilon", config.rms_norm_eps.into()),
            ("rope.dimension_count", self.head_size.into()),
            ("rope.freq_base", self.rope_base.into()),
        ];
        let own = self.family.factors.iter().map(|&(key, factor)| (key, factor.into()));
        let settings = shared.into_iter().chain(own);
        let mut metadata = vec![("general.architecture".into(), architecture.into())];
        metadata.extend(settings.map(|(key, value)| (format!("{architecture}.{key}"), value)));
        metadata
    }

    pub fn tensors(&self) -> Vec<Tensor> {
        let Self { config, prefix, head_size, .. } = self;
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let (queries, keys) = (config.num_attention_heads * head_size, self.kv_heads * head_size);
        let table = [config.vocab_size, width];
        let weight = |source: &str, name: &str, shape: &[u32], role| {
            Tensor::copy(format!("{source}.weight"), format!("{name}.weight"), shape, role)
        };
        let layer_parts: [(_, _, &[u32], _); 9] = [
            ("input_layernorm", "attn_norm", &[width], Role::Exact),
            ("self_attn.q_proj", "attn_q", &[queries, width], Role::Rotary(*head_size)),
            ("self_attn.k_proj", "attn_k", &[keys, width], Role::Rotary(*head_size)),
            ("self_attn.v_proj", "attn_v", &[keys, width], Role::Matrix),
            ("self_attn.o_proj", "attn_output", &[width, queries], Role::Matrix),
            ("post_attention_layernorm", "ffn_norm", &[width], Role::Exact),
            ("mlp.gate_proj", "ffn_gate", &[inner, width], Role::Matrix),
            ("mlp.up_proj", "ffn_up", &[inner, width], Role::Matrix),
            ("mlp.down_proj", "ffn_down", &[width, inner], Role::Matrix),
        ];

        let is_grouped_llama =
            self.family.architecture == "llama" && self.kv_heads != config.num_attention_heads;
        let embeddings =
            weight(&format!("{prefix}.embed_tokens"), "token_embd", &table, Role::Embedding);
        let mut tensors = vec![match config.tie_word_embeddings {
            true => embeddings.mixed_at(mixture::OUTPUT),
            false => embeddings,
        }];
        for layer in 0..config.num_hidden_layers {
            tensors.extend(layer_parts.map(|(source, name, shape, role)| {
                let source = format!("{prefix}.layers.{layer}.{source}");
                weight(&source, &format!("blk.{layer}.{name}"), shape, role).mixed_at(
                    mixture::of_matrix(name, layer, config.num_hidden_layers, is_grouped_llama),
                )
            }));
        }
        tensors.push(weight(&format!("{prefix}.norm"), "output_norm", &[width], Role::Exact));
        // Without an output tensor llama.cpp uses the embeddings.
        if !config.tie_word_embeddings {
            tensors.push(
                weight("lm_head", "output", &table, Role::Embedding).mixed_at(mixture::OUTPUT),
            );
        }
        if let Some(scaling) = &self.rope_scaling {
            let divisors = scaling.divisors(self.rope_base, *head_size);
            tensors.push(Tensor::computed("rope_freqs.weight", divisors));
        }
        tensors
    }
}

impl RopeScaling {
    /// What each frequency is divided by: 1 for fast ones, `factor` for slow ones, a blend between.
    fn divisors(&self, base: f32, head_size: u32) -> Vec<f32> {
        let divisor = |index: u32| {
            let wavelength = TAU * f64::from(base).powf(f64::from(index) / f64::from(head_size));
            let turns = self.original_max_position_embeddings / wavelength;
            let span = self.high_freq_factor - self.low_freq_factor;
            let kept = ((turns - self.low_freq_factor) / span).clamp(0.0, 1.0);
            (1.0 / (kept + (1.0 - kept) / self.factor)) as f32
        };
        (0..head_size).step_by(2).map(divisor).collect()
    }
}

/// Options that would convert without complaint and then give wrong answers.
fn refuse_variants(json: &Value) -> Result<()> {
    let usual = [
        ("attention_bias", Value::Bool(false)),
        ("mlp_bias", Value::Bool(false)),
        ("rope_interleaved", Value::Bool(false)),
        ("hidden_act", "silu".into()),
        ("quantization_config", Value::Null),
    ];
    match usual.iter().find(|(key, usual)| !json[key].is_null() && json[key] != *usual) {
        Some((key, _)) => Err(ModelError::Unsupported(format!("it sets {key} to {}", json[key]))),
        None => Ok(()),
    }
}

/// transformers 5 moved `rope_theta` and `rope_scaling` into `rope_parameters`.
fn read_rope(json: &Value, outer_base: f64) -> Result<(f32, Option<RopeScaling>)> {
    let rope = match &json["rope_parameters"] {
        Value::Null => &json["rope_scaling"],
        parameters => parameters,
    };
    let base = rope["rope_theta"].as_f64().unwrap_or(outer_base) as f32;
    require(is_positive(base), "rope_theta is not positive")?;
    match rope["rope_type"].as_str().or(rope["type"].as_str()) {
        None | Some("default") => Ok((base, None)),
        Some("llama3") => {
            let scaling: RopeScaling = from_config(rope)?;
            let is_sound =
                scaling.factor > 0.0 && scaling.high_freq_factor > scaling.low_freq_factor;
            require(is_sound, "the factors of rope_scaling are impossible")?;
            Ok((base, Some(scaling)))
        }
        Some(kind) => Err(ModelError::Unsupported(format!("it uses {kind} rotary scaling"))),
    }
}
