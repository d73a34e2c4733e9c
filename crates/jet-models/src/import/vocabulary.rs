//! A byte-level BPE vocabulary, its special tokens and the chat template.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::documents::{self, Documents, TOKENIZER, parse, parse_required};
use super::tensors::Metadata;
use super::validate::invalid;
use crate::error::{ModelError, Result};

/// Starts the text of a row of the embeddings that no token has.
const FILLER: &str = "[unused token ";
const LLAMA_3_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// llama.cpp's `llama_token_type`.
#[derive(Clone, Copy)]
pub enum TokenType {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

#[derive(Deserialize)]
struct Tokenizer {
    model: Bpe,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    post_processor: Value,
}

/// Read first, because other kinds of tokenizer do not have a BPE's fields.
#[derive(Deserialize)]
struct Outline {
    model: ModelOutline,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
}

#[derive(Deserialize)]
struct ModelOutline {
    r#type: Option<String>,
    /// Whether a word that is itself a token is taken whole, whatever the merges would make of it.
    #[serde(default)]
    ignore_merges: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: BTreeMap<String, usize>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair([String; 2]),
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    content: String,
    #[serde(default)]
    special: bool,
}

pub(super) struct Vocabulary {
    size: usize,
    tokens: BTreeMap<usize, (String, TokenType)>,
    /// Everything but the tokens.
    settings: Metadata,
}

impl Vocabulary {
    pub fn new(documents: &Documents, model_config: &Value, size: usize) -> Result<Self> {
        let splitter = splitter_name(&parse_required(documents, TOKENIZER)?)?;
        let Tokenizer { model, added_tokens, post_processor } =
            parse_required(documents, TOKENIZER)?;
        let tokens = number_tokens(model.vocab, added_tokens, size)?;
        let config: Value = parse(documents, documents::TOKENIZER_CONFIG)?.unwrap_or_default();
        let merges = model.merges.into_iter().map(|merge| match merge {
            Merge::Joined(joined) => joined,
            Merge::Pair(pair) => pair.join(" "),
        });
        let adds_bos = steps(&post_processor, "processors")
            .iter()
            .any(|step| step["single"][0].get("SpecialToken").is_some());
        let mut settings: Metadata = vec![
            ("tokenizer.ggml.model", "gpt2".into()),
            ("tokenizer.ggml.pre", splitter.into()),
            ("tokenizer.ggml.merges", merges.collect::<Vec<_>>().into()),
            ("tokenizer.ggml.add_bos_token", adds_bos.into()),
        ];
        for (role, key) in [
            ("bos_token", "tokenizer.ggml.bos_token_id"),
            ("eos_token", "tokenizer.ggml.eos_token_id"),
            ("unk_token", "tokenizer.ggml.unknown_token_id"),
            ("pad_token", "tokenizer.ggml.padding_token_id"),
        ] {
            let text = config[role].as_str().or(config[role]["content"].as_str());
            let by_text = tokens.iter().find(|(_, (token, _))| Some(token.as_str()) == text);
            let ids = &model_config[format!("{role}_id")];
            let id = by_text.map(|(&id, _)| id as u64).or(ids.as_u64()).or(ids[0].as_u64());
            settings.extend(id.filter(|&id| id < size as u64).map(|id| (key, (id as u32).into())));
        }
        if let Some(template) = chat_template(documents, &config) {
            settings.push(("tokenizer.chat_template", template.into()));
        }
        Ok(Self { size, tokens, settings })
    }

    pub fn metadata(&self) -> Metadata {
        // The embedding matrix often has more rows than there are tokens.
        let (texts, types): (Vec<_>, Vec<_>) = (0..self.size)
            .map(|id| match self.tokens.get(&id) {
                Some((text, kind)) => (text.clone(), *kind as i32),
                None => (format!("{FILLER}{id}]"), TokenType::Unused as i32),
            })
            .unzip();
        let mut metadata = self.settings.clone();
        metadata.push(("tokenizer.ggml.tokens", texts.into()));
        metadata.push(("tokenizer.ggml.token_type", types.into()));
        metadata
    }
}

fn number_tokens(
    vocab: BTreeMap<String, usize>,
    added: Vec<AddedToken>,
    size: usize,
) -> Result<BTreeMap<usize, (String, TokenType)>> {
    let mut tokens = BTreeMap::new();
    for (text, id) in vocab {
        if tokens.insert(id, (text, TokenType::Normal)).is_some() {
            return Err(invalid(TOKENIZER, format!("two tokens have the id {id}")));
        }
    }
    for AddedToken { id, content, special } in added {
        let kind = if special { TokenType::Control } else { TokenType::UserDefined };
        tokens.insert(id, (content, kind));
    }
    // llama.cpp aborts on a vocabulary with repeats.
    let mut seen = HashSet::new();
    for (&id, (text, _)) in &tokens {
        if id >= size {
            return Err(invalid(
                TOKENIZER,
                format!("token {id} is beyond the vocab_size of {size}"),
            ));
        }
        if text.is_empty() || text.starts_with(FILLER) || !seen.insert(text) {
            return Err(invalid(TOKENIZER, format!("token {id}, {text:?}, is empty or repeated")));
        }
    }
    Ok(tokens)
}

/// llama.cpp knows each way of splitting text by a name. A wrong one would change token ids
/// without any error, so only those that match exactly are accepted.
fn splitter_name(outline: &Outline) -> Result<&'static str> {
    let is_bytes = |step: &Value, splits: bool| {
        step["type"] == "ByteLevel"
            && step["add_prefix_space"] != true
            && step["use_regex"].as_bool().unwrap_or(true) == splits
    };
    let is_digits = |step: &Value| step["type"] == "Digits" && step["individual_digits"] == true;
    let is_llama_3 = |step: &Value| step["pattern"]["Regex"] == LLAMA_3_PATTERN;
    let is_plain_bpe = outline.model.r#type.as_deref().is_none_or(|kind| kind == "BPE")
        && outline.normalizer.is_null();
    let name = match steps(&outline.pre_tokenizer, "pretokenizers") {
        [bytes] if is_bytes(bytes, true) => Some("gpt-2"),
        [digits, bytes] if is_digits(digits) && is_bytes(bytes, true) => Some("smollm"),
        [split, bytes] if is_llama_3(split) && is_bytes(bytes, false) => Some("llama-bpe"),
        _ => None,
    };
    let name = name.filter(|_| is_plain_bpe).ok_or_else(|| {
        ModelError::Unsupported("its tokenizer is not that of GPT-2, SmolLM or Llama 3".into())
    })?;
    // A GGUF file has no key for this, so llama.cpp goes by the name.
    let (own, assumed) = (outline.model.ignore_merges, name == "llama-bpe");
    if own != assumed {
        return Err(ModelError::Unsupported(format!(
            "its tokenizer's ignore_merges is {own}, and llama.cpp would take it to be {assumed}"
        )));
    }
    Ok(name)
}

/// The steps of a stage, which is either one step or a sequence under `key`.
fn steps<'a>(stage: &'a Value, key: &str) -> &'a [Value] {
    stage[key].as_array().map_or(std::slice::from_ref(stage), Vec::as_slice)
}

fn chat_template(documents: &Documents, config: &Value) -> Option<String> {
    if let Some(bytes) = documents.get(documents::CHAT_TEMPLATE) {
        return Some(String::from_utf8_lossy(bytes).into_owned());
    }
    let template = match &config["chat_template"] {
        Value::Array(named) => &named.iter().find(|one| one["name"] == "default")?["template"],
        template => template,
    };
    template.as_str().map(String::from)
}
