//! SmolVLM's image encoder and projector, under mtmd's names.

use serde::Deserialize;
use serde_json::Value;

use super::documents::Documents;
use super::tensors::{Metadata, Role, Tensor};
use super::validate::{check_sizes, from_config, is_positive, require};
use super::{defaults, preprocessor};
use crate::error::{ModelError, Result};

#[derive(Deserialize)]
struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    image_size: u32,
    patch_size: u32,
    layer_norm_eps: f32,
    hidden_act: String,
}

const ACTIVATION: &str = "gelu_pytorch_tanh";

pub(super) struct Siglip {
    config: Config,
    preprocessing: Metadata,
    /// The side of the square of patches that becomes one token.
    scale_factor: u32,
    text_width: u32,
}

impl Siglip {
    pub fn new(json: &Value, documents: &Documents, text_width: u32) -> Result<Self> {
        let config: Config = from_config(&defaults::vision(json))?;
        let scale_factor = from_config::<Option<u32>>(&json["scale_factor"])?.unwrap_or(2);
        if config.hidden_act != ACTIVATION {
            let reason = format!("its image encoder uses {}", config.hidden_act);
            return Err(ModelError::Unsupported(reason));
        }
        check_sizes(&[
            ("hidden_size", config.hidden_size, 1 << 16),
            ("intermediate_size", config.intermediate_size, 1 << 20),
            ("num_hidden_layers", config.num_hidden_layers, 256),
            ("num_attention_heads", config.num_attention_heads, 1024),
            ("image_size", config.image_size, 8192),
            ("patch_size", config.patch_size, config.image_size),
            ("scale_factor", scale_factor, 16),
        ])?;
        let heads_fit = config.hidden_size.is_multiple_of(config.num_attention_heads);
        require(heads_fit, "the image encoder's heads do not divide its width")?;
        // llama.cpp aborts on the first image.
        require(scale_factor > 1, "scale_factor is 1")?;
        // Pixels beyond the last whole patch are dropped, as in the 2.2B model.
        let patches_fit = (config.image_size / config.patch_size).is_multiple_of(scale_factor);
        require(patches_fit, "scale_factor does not divide the patches of an image")?;
        require(is_positive(config.layer_norm_eps), "layer_norm_eps is not positive")?;
        let preprocessing = preprocessor::metadata(documents, config.image_size)?;
        Ok(Self { config, preprocessing, scale_factor, text_width })
    }

    pub fn metadata(&self) -> Metadata {
        let config = &self.config;
        let encoder: Metadata = vec![
            ("general.architecture", "clip".into()),
            ("general.type", "mmproj".into()),
            ("clip.projector_type", "idefics3".into()),
            ("clip.has_vision_encoder", true.into()),
            ("clip.use_gelu", true.into()),
            ("clip.vision.embedding_length", config.hidden_size.into()),
            ("clip.vision.feed_forward_length", config.intermediate_size.into()),
            ("clip.vision.block_count", config.num_hidden_layers.into()),
            ("clip.vision.attention.head_count", config.num_attention_heads.into()),
            ("clip.vision.attention.layer_norm_epsilon", config.layer_norm_eps.into()),
            ("clip.vision.projection_dim", self.text_width.into()),
            ("clip.vision.projector.scale_factor", self.scale_factor.into()),
            ("clip.vision.image_size", config.image_size.into()),
            ("clip.vision.patch_size", config.patch_size.into()),
        ];
        [encoder, self.preprocessing.clone()].concat()
    }

    pub fn tensors(&self) -> Vec<Tensor> {
        let Config { hidden_size: width, intermediate_size: inner, patch_size: patch, .. } =
            self.config;
        let with_bias = |source: &str, name: &str, shape: &[u32]| {
            let source = format!("model.vision_model.{source}");
            let role = if shape.len() == 2 { Role::Matrix } else { Role::Exact };
            [("weight", shape, role), ("bias", &shape[..1], Role::Exact)].map(
                |(end, shape, role)| {
                    Tensor::copy(format!("{source}.{end}"), format!("v.{name}.{end}"), shape, role)
                },
            )
        };
        let layer_parts: [(_, _, &[u32]); 8] = [
            ("layer_norm1", "ln1", &[width]),
            ("self_attn.q_proj", "attn_q", &[width, width]),
            ("self_attn.k_proj", "attn_k", &[width, width]),
            ("self_attn.v_proj", "attn_v", &[width, width]),
            ("self_attn.out_proj", "attn_out", &[width, width]),
            ("layer_norm2", "ln2", &[width]),
            ("mlp.fc1", "ffn_up", &[inner, width]),
            ("mlp.fc2", "ffn_down", &[width, inner]),
        ];

        let mut tensors = vec![Tensor::copy(
            "model.vision_model.embeddings.position_embedding.weight".into(),
            "v.position_embd.weight".into(),
            &[(self.config.image_size / patch).pow(2), width],
            Role::Exact,
        )];
        tensors.extend(with_bias(
            "embeddings.patch_embedding",
            "patch_embd",
            &[width, 3, patch, patch],
        ));
        for layer in 0..self.config.num_hidden_layers {
            for (source, name, shape) in layer_parts {
                let source = format!("encoder.layers.{layer}.{source}");
                tensors.extend(with_bias(&source, &format!("blk.{layer}.{name}"), shape));
            }
        }
        tensors.extend(with_bias("post_layernorm", "post_ln", &[width]));
        tensors.push(Tensor::copy(
            "model.connector.modality_projection.proj.weight".into(),
            "mm.model.fc.weight".into(),
            &[self.text_width, width * self.scale_factor.pow(2)],
            Role::Matrix,
        ));
        tensors
    }
}
