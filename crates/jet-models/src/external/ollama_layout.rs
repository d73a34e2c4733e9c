//! The GGUF files that Ollama converts itself, and how they become llama.cpp's.
//!
//! They hold a model's image and audio encoders too, and have other names for some keys and tensors.
//! Ollama patches its llama.cpp to adjust them as they load. Jet's is not patched, so it gets a copy.

use std::path::Path;

use jet_llama::{GgufCopy, GgufValue, Header};

use crate::local::check_gguf;

/// How the names of the encoders' and of the draft layers' tensors start.
const UNUSED_TENSORS: [&str; 7] =
    ["v.", "a.", "s.", "mm.", "mtp.", "vision_tower.", "model.vision_tower."];
/// Architectures that only Ollama knows by these names.
const OWN_NAMES: [&str; 7] =
    ["deepseekocr", "glm4moelite", "glmocr", "mllama", "nemotron_h_omni", "olmo3", "qwen25vl"];
/// By Ollama's name for a model or for its architecture, without its hyphens and dots.
const REPOSITORIES: [(&str, &str); 11] = [
    ("deepseekocr", "ggml-org/DeepSeek-OCR-GGUF"),
    ("gemma3", "ggml-org/gemma-3-4b-it-GGUF"),
    ("gemma4", "ggml-org/gemma-4-E4B-it-GGUF"),
    ("glm4moelite", "ggml-org/GLM-4.7-Flash-GGUF"),
    ("gptoss", "ggml-org/gpt-oss-20b-GGUF"),
    ("llama4", "ggml-org/Llama-4-Scout-17B-16E-Instruct-GGUF"),
    ("mistral3", "ggml-org/Mistral-Small-3.1-24B-Instruct-2503-GGUF"),
    ("qwen25vl", "ggml-org/Qwen2.5-VL-7B-Instruct-GGUF"),
    ("qwen3vl", "ggml-org/Qwen3-VL-2B-Instruct-GGUF"),
    ("qwen35moe", "ggml-org/Qwen3.6-35B-A3B-GGUF"),
    ("qwen35", "unsloth/Qwen3.5-4B-GGUF"),
];

macro_rules! chat_template {
    ($name:literal) => {
        include_str!(concat!("../../../../templates/chat/", $name, ".jinja"))
    };
}

pub(crate) struct NeededCopy {
    source: Header,
    architecture: String,
    adjust: fn(&mut Adjusting),
    /// What to use for images, if the copy leaves an image encoder behind.
    pub for_images: Option<String>,
}

impl NeededCopy {
    /// What to write. This copies the vocabulary, which listing a model or starting it does not need.
    pub fn adjusted(&self) -> GgufCopy {
        let (source, architecture) = (&self.source, self.architecture.clone());
        let mut adjusting = Adjusting { source, copy: GgufCopy::of(source), architecture };
        adjusting.copy.tensors.retain(|tensor| !is_unused(&tensor.name));
        (self.adjust)(&mut adjusting);
        adjusting.copy
    }
}

/// The copy that llama.cpp needs of the file called `name`, if it needs one. It reads only the header.
/// The error says why no copy would do, and what to use instead.
pub(crate) fn copy_needed(name: &str, path: &Path) -> Result<Option<NeededCopy>, String> {
    if check_gguf(path).is_err() {
        return Ok(None);
    }
    let header = Header::read(path);
    let header =
        header.map_err(|_| instead("llama.cpp cannot read this file of Ollama's", name))?;
    let architecture = header.text("general.architecture").unwrap_or_default();
    // An image projector has such tensors too, and is refused for what it is.
    if architecture == "clip" {
        return Ok(None);
    }
    let own = |key: &str| format!("{architecture}.{key}");
    let has_unused = header.tensor_names().any(|name| is_unused(&name));
    let has_tensor = |ending: &str| header.tensor_names().any(|name| name.ends_with(ending));
    let refusal = || instead("llama.cpp cannot run Ollama's form of this model", &architecture);
    let adjust: fn(&mut Adjusting) = match architecture.as_str() {
        "gemma3" if header.has(&own("pooling_type")) => return Ok(None),
        "gemma3"
            if has_unused
                || has_more_tokens_than_embeddings(&header)
                || header.has(&own("rope.global.freq_base"))
                || !header.has(&own("attention.layer_norm_rms_epsilon")) =>
        {
            gemma3
        }
        "gemma4"
            if has_unused || header.text("tokenizer.ggml.model").as_deref() == Some("llama") =>
        {
            gemma4
        }
        // llama.cpp takes the heads of its recurrent layers to be reordered.
        _ if header.get(&own("ssm.v_head_reordered")) == Some(false.into()) => {
            return Err(refusal());
        }
        "qwen35" | "qwen35moe" if has_unused || has_tensor(".ssm_dt") => qwen35,
        // The first of these files joined matrices that llama.cpp keeps apart.
        "gptoss" if has_tensor("ffn_gate_up_exps.weight") => return Err(refusal()),
        "gptoss" => gpt_oss,
        other if has_unused || OWN_NAMES.contains(&other) => return Err(refusal()),
        _ => return Ok(None),
    };
    let sees = header.tensor_names().any(|name| name.starts_with("v.") || name.starts_with("mm."));
    let for_images =
        sees.then(|| instead("Ollama's file cannot read images in Jet", &architecture));
    Ok(Some(NeededCopy { source: header, architecture, adjust, for_images }))
}

fn is_unused(tensor: &str) -> bool {
    UNUSED_TENSORS.iter().any(|start| tensor.starts_with(start))
}

fn has_more_tokens_than_embeddings(header: &Header) -> bool {
    let Some(GgufValue::I32s(tokens)) = header.get("tokenizer.ggml.token_type") else {
        return false;
    };
    header.rows("token_embd.weight").is_some_and(|rows| rows < tokens.len())
}

fn instead(problem: &str, name: &str) -> String {
    let name = name.to_lowercase().replace(['-', '.'], "");
    match REPOSITORIES.iter().find(|(family, _)| name.contains(family)) {
        Some((_, repository)) => format!("{problem}; use a repository such as {repository}"),
        None => format!("{problem}; use a repository of it on Hugging Face, as OWNER/MODEL-GGUF"),
    }
}

fn gemma3(file: &mut Adjusting) {
    for (from, to, usual) in [("global", "", 1e6), ("local", "_swa", 1e4_f32)] {
        let given = file.get(&format!("rope.{from}.freq_base"));
        file.add(&format!("rope.freq_base{to}"), given.unwrap_or(usual.into()));
    }
    file.add("attention.layer_norm_rms_epsilon", 1e-6_f32);
    // The sizes with this context were all trained so, and the first files do not say it.
    if matches!(file.get("context_length"), Some(GgufValue::U32(131_072..))) {
        file.add("rope.scaling.type", "linear");
        file.add("rope.scaling.factor", 8_f32);
    }
    // The vocabulary may end in an image's token, which has no embedding.
    let rows = file.source.rows("token_embd.weight").unwrap_or(usize::MAX);
    for list in ["tokens", "scores", "token_type"] {
        let key = format!("tokenizer.ggml.{list}");
        let Some(mut items) = file.get(&key) else { continue };
        match &mut items {
            GgufValue::Texts(items) => items.truncate(rows),
            GgufValue::F32s(items) => items.truncate(rows),
            GgufValue::I32s(items) => items.truncate(rows),
            _ => {}
        }
        file.set(&key, items);
    }
    // llama.cpp would put a space after each control token, as Llama 2 has it.
    file.add("tokenizer.ggml.add_space_prefix", false);
    file.add("tokenizer.chat_template", chat_template!("gemma3"));
}

fn gemma4(file: &mut Adjusting) {
    // Ollama names SentencePiece, and then splits text by the merges.
    file.set("tokenizer.ggml.model", "gemma4");
    file.rename(".ffn_gate_inp.per_expert_scale", ".ffn_down_exps.scale");
    let counts = file.copy.tensors.iter().map(|it| it.shape.iter().product::<i64>() as f64);
    let is_large = counts.sum::<f64>() > 1e10;
    let template = format!("{{% set is_large = {is_large} %}}{}", chat_template!("gemma4"));
    file.add("tokenizer.chat_template", template);
}

fn qwen35(file: &mut Adjusting) {
    // Ollama gives each layer its own, which is zero in a recurrent one.
    if let Some(GgufValue::I32s(heads)) = file.get("attention.head_count_kv") {
        file.set("attention.head_count_kv", heads.into_iter().max().unwrap_or(0) as u32);
    }
    if let Some(GgufValue::I32s(mut sections)) = file.get("rope.dimension_sections") {
        sections.resize(4, 0);
        file.set("rope.dimension_sections", sections);
    }
    file.rename(".ssm_dt", ".ssm_dt.bias");
    file.add("tokenizer.chat_template", chat_template!("qwen35"));
}

fn gpt_oss(file: &mut Adjusting) {
    file.architecture = "gpt-oss".into();
    file.set("general.architecture", "gpt-oss");
    for key in file.copy.metadata.keys() {
        if let Some(own) = key.strip_prefix("gptoss.")
            && let Some(value) = file.copy.metadata.get(&key)
        {
            file.set(own, value);
        }
    }
    let inner = file.source.rows("blk.0.ffn_gate_exps.weight").unwrap_or(0);
    file.add("expert_feed_forward_length", inner as u32);
    file.add("rope.scaling.type", "yarn");
    file.set("tokenizer.ggml.pre", "gpt-4o");
    file.rename(".attn_out.weight", ".attn_output.weight");
    file.rename(".attn_out.bias", ".attn_output.bias");
    file.rename(".attn_sinks", ".attn_sinks.weight");
    file.rename(".ffn_norm.weight", ".post_attention_norm.weight");
    file.add("tokenizer.chat_template", chat_template!("gpt-oss"));
}

/// A copy being changed. Keys are the architecture's own, unless they are `general` or the tokeniser's.
struct Adjusting<'a> {
    source: &'a Header,
    copy: GgufCopy,
    architecture: String,
}

impl Adjusting<'_> {
    fn key(&self, key: &str) -> String {
        match key.split('.').next() {
            Some("general" | "tokenizer") => key.into(),
            _ => format!("{}.{key}", self.architecture),
        }
    }

    fn get(&self, key: &str) -> Option<GgufValue> {
        self.copy.metadata.get(&self.key(key))
    }

    fn set(&mut self, key: &str, value: impl Into<GgufValue>) {
        let set = self.copy.metadata.set(&self.key(key), &value.into());
        set.expect("the key is not reserved, and text from a header has no NUL");
    }

    /// Unless the file has its own.
    fn add(&mut self, key: &str, value: impl Into<GgufValue>) {
        if !self.copy.metadata.has(&self.key(key)) {
            self.set(key, value);
        }
    }

    fn rename(&mut self, ending: &str, new: &str) {
        for tensor in &mut self.copy.tensors {
            if let Some(start) = tensor.name.strip_suffix(ending) {
                tensor.name = format!("{start}{new}");
            }
        }
    }
}
