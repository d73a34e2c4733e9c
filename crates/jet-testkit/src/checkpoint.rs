//! Tiny Llama and SmolVLM checkpoints as transformers saves them, for the importer.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::tensor::{Dtype, TensorView};
use serde_json::{Map, Value, json};

use crate::vocabulary::printable;

/// Rows of 32 and of 256 values, so that each quantisation has rows that it fits.
const WIDTH: usize = 32;
const INNER: usize = 256;
const KEYS: usize = 16;
/// More than there are tokens, as in many real models.
const VOCABULARY: usize = 264;

/// Change the fields to make it unusual or broken.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub config: Value,
    pub tokenizer: Value,
    /// Name, shape and values.
    pub tensors: Vec<(String, Vec<usize>, Vec<f32>)>,
}

impl Default for Checkpoint {
    fn default() -> Self {
        let config = json!({
            "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": INNER,
            "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1,
            "max_position_embeddings": 8192, "vocab_size": VOCABULARY, "rms_norm_eps": 1e-5,
            "tie_word_embeddings": true, "bos_token_id": 257, "eos_token_id": 257,
        });
        let texts = (0..=u8::MAX).map(|byte| printable(byte).to_string()).chain(["ab".into()]);
        let vocab: Map<_, _> = texts.zip(0..).map(|(text, id)| (text, json!(id))).collect();
        let tokenizer = json!({
            "added_tokens": [{"id": 257, "content": "<|endoftext|>", "special": true}],
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
            "model": {"type": "BPE", "vocab": vocab, "merges": ["a b"]},
        });
        let shapes: [(_, &[usize]); 11] = [
            ("embed_tokens", &[VOCABULARY, WIDTH]),
            ("norm", &[WIDTH]),
            ("layers.0.input_layernorm", &[WIDTH]),
            ("layers.0.post_attention_layernorm", &[WIDTH]),
            ("layers.0.self_attn.q_proj", &[WIDTH, WIDTH]),
            ("layers.0.self_attn.k_proj", &[KEYS, WIDTH]),
            ("layers.0.self_attn.v_proj", &[KEYS, WIDTH]),
            ("layers.0.self_attn.o_proj", &[WIDTH, WIDTH]),
            ("layers.0.mlp.gate_proj", &[INNER, WIDTH]),
            ("layers.0.mlp.up_proj", &[INNER, WIDTH]),
            ("layers.0.mlp.down_proj", &[WIDTH, INNER]),
        ];
        let tensors = shapes.map(|(name, shape)| (format!("model.{name}.weight"), shape.to_vec()));
        Self { config, tokenizer, tensors: with_noise(tensors) }
    }
}

fn with_noise(
    shapes: impl IntoIterator<Item = (String, Vec<usize>)>,
) -> Vec<(String, Vec<usize>, Vec<f32>)> {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let values = (0..shape.iter().product()).map(|_| random.random::<f32>() - 0.5).collect();
        (name, shape, values)
    });
    tensors.collect()
}

impl Checkpoint {
    /// The default model with an image encoder. It also needs an image processor's settings.
    ///
    /// As in the largest real one, its patches leave a few pixels of its 36 over.
    pub fn smolvlm() -> Self {
        const PATCH: usize = 8;
        let Self { config: text_config, tokenizer, mut tensors } = Self::default();
        let vision_config = json!({
            "hidden_size": WIDTH, "intermediate_size": INNER, "num_hidden_layers": 1,
            "num_attention_heads": 16, "image_size": 36, "patch_size": PATCH,
            "layer_norm_eps": 1e-6, "hidden_act": "gelu_pytorch_tanh",
        });
        let config = json!({
            "model_type": "idefics3", "scale_factor": 2, "bos_token_id": 257, "eos_token_id": 257,
            "text_config": text_config, "vision_config": vision_config,
        });
        for (name, ..) in &mut tensors {
            *name = name.replace("model.", "model.text_model.");
        }
        let with_biases: [(_, &[usize]); 10] = [
            ("embeddings.patch_embedding", &[WIDTH, 3, PATCH, PATCH]),
            ("encoder.layers.0.layer_norm1", &[WIDTH]),
            ("encoder.layers.0.layer_norm2", &[WIDTH]),
            ("encoder.layers.0.self_attn.q_proj", &[WIDTH, WIDTH]),
            ("encoder.layers.0.self_attn.k_proj", &[WIDTH, WIDTH]),
            ("encoder.layers.0.self_attn.v_proj", &[WIDTH, WIDTH]),
            ("encoder.layers.0.self_attn.out_proj", &[WIDTH, WIDTH]),
            ("encoder.layers.0.mlp.fc1", &[INNER, WIDTH]),
            ("encoder.layers.0.mlp.fc2", &[WIDTH, INNER]),
            ("post_layernorm", &[WIDTH]),
        ];
        let encoder = with_biases.into_iter().flat_map(|(name, shape)| {
            [("weight", shape), ("bias", &shape[..1])]
                .map(|(end, shape)| (format!("model.vision_model.{name}.{end}"), shape.to_vec()))
        });
        tensors.extend(with_noise(encoder.chain([
            ("model.vision_model.embeddings.position_embedding.weight".into(), vec![16, WIDTH]),
            ("model.connector.modality_projection.proj.weight".into(), vec![WIDTH, 4 * WIDTH]),
        ])));
        Self { config, tokenizer, tensors }
    }

    /// `config.json`, `tokenizer.json` and `model.safetensors`, each with its contents.
    pub fn files(&self) -> [(&'static str, Vec<u8>); 3] {
        let bytes = |values: &[f32]| values.iter().flat_map(|it| it.to_le_bytes()).collect();
        let data: Vec<Vec<u8>> = self.tensors.iter().map(|(.., values)| bytes(values)).collect();
        let views = self.tensors.iter().zip(&data).map(|((name, shape, _), data)| {
            (name, TensorView::new(Dtype::F32, shape.clone(), data).expect("values for the shape"))
        });
        [
            ("config.json", self.config.to_string().into()),
            ("tokenizer.json", self.tokenizer.to_string().into()),
            ("model.safetensors", safetensors::serialize(views, None).expect("a small header")),
        ]
    }
}
