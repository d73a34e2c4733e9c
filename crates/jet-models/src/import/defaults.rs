//! What transformers takes for a setting that `config.json` leaves out.
//!
//! It saves a nested configuration without the settings that have their class's default value.

use serde_json::{Value, json};

/// The settings of a text model, with every default that the importer needs.
pub(super) fn text(config: &Value) -> Value {
    let of_llama = json!({
        "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
        "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-6, "rope_theta": 1e4, "tie_word_embeddings": false,
    });
    let own = match config["model_type"].as_str() {
        Some("smollm3") => json!({
            "vocab_size": 128_256, "hidden_size": 2048, "num_hidden_layers": 36,
            "num_attention_heads": 16, "num_key_value_heads": 4, "max_position_embeddings": 32768,
            "rope_theta": 2e6, "tie_word_embeddings": true,
        }),
        _ => json!({}),
    };
    let mut filled = fill(&fill(config, own), of_llama);
    // Alone among them, this means something when it is null: a key head for every head.
    if config.get("num_key_value_heads").is_some_and(Value::is_null) {
        filled["num_key_value_heads"] = Value::Null;
    }
    filled
}

/// The `text_config` of a SmolVLM, with what it takes from the configuration around it.
pub(super) fn text_of_smolvlm(config: &Value) -> Value {
    let inherited =
        json!({"model_type": "llama", "tie_word_embeddings": config["tie_word_embeddings"]});
    match &config["text_config"] {
        Value::Null => fill(&inherited, json!({"rms_norm_eps": 1e-5})),
        text => fill(text, inherited),
    }
}

/// The `vision_config` of a SmolVLM.
pub(super) fn vision(config: &Value) -> Value {
    let defaults = json!({
        "hidden_size": 1152, "intermediate_size": 3072, "num_hidden_layers": 12,
        "num_attention_heads": 16, "image_size": 224, "patch_size": 32, "layer_norm_eps": 1e-6,
        "hidden_act": "gelu_pytorch_tanh",
    });
    fill(&config["vision_config"], defaults)
}

/// The settings of SmolVLM's image processor.
pub(super) fn image_processor(settings: &Value) -> Value {
    let defaults = json!({
        "image_mean": 0.5, "image_std": 0.5, "do_normalize": true, "do_rescale": true,
        "rescale_factor": 1.0 / 255.0, "size": {"longest_edge": 1456},
    });
    fill(settings, defaults)
}

/// What is no object is left for its reader to refuse.
fn fill(settings: &Value, mut defaults: Value) -> Value {
    match settings {
        Value::Object(settings) => {
            for (key, value) in settings.iter().filter(|(_, value)| !value.is_null()) {
                defaults[key] = value.clone();
            }
            defaults
        }
        Value::Null => defaults,
        other => other.clone(),
    }
}
