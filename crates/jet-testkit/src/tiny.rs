//! The builder of tiny models.

use std::path::PathBuf;

use jet_core::decision::Kind;
use jet_llama::GgufValue;

use crate::architectures::Tiny;
use crate::draft::Draft;
use crate::sizes::TINY;
use crate::vocabulary::Vocabulary;
use crate::{decision, steering};

/// ChatML without reasoning.
pub const CHATML: &str = r"
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

/// ChatML whose reply opens with `<think>\n`, and goes on after `\n</think>\n\n`.
pub const CHATML_WITH_THINKING: &str = r"
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' }}
    {%- if message.role == 'assistant' %}
        {{- '<think>\n' + (message.reasoning_content or '') + '\n</think>\n\n' }}
    {%- endif %}
    {{- message.content + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n<think>\n' }}
    {%- if enable_thinking is false %}{{ '\n</think>\n\n' }}{% endif %}
{%- endif %}";

/// A tiny model with changes.
#[derive(Clone, Debug, Default)]
pub struct TinyModel {
    kind: Tiny,
    chat_template: Option<String>,
    metadata: Vec<(String, GgufValue)>,
    successors: Vec<(String, String)>,
    words: Vec<String>,
    overflowing: Option<String>,
    decision: Option<Kind>,
    pub(crate) has_sentence_piece: bool,
}

impl TinyModel {
    pub fn new(kind: Tiny) -> Self {
        let has_sentence_piece = matches!(kind, Tiny::SentencePiece | Tiny::Gemma4);
        Self { kind, has_sentence_piece, ..Self::default() }.chat_template(Some(CHATML))
    }

    /// A Llama model with [`CHATML_WITH_THINKING`] in which, for each pair, the second token all
    /// but surely follows the first. After other tokens, predictions depend on the history.
    ///
    /// Successors of the same token are equally likely. Each ASCII character is a token; a text
    /// that is none becomes a user-defined token.
    pub fn successors(pairs: &[(&str, &str)]) -> Self {
        let successors = pairs.iter().map(|&(first, next)| (first.into(), next.into())).collect();
        Self { successors, ..Self::new(Tiny::Llama).chat_template(Some(CHATML_WITH_THINKING)) }
    }

    /// A decision model. Like the real ones, all but laya are Qwen3.5.
    pub fn deciding(kind: Kind) -> Self {
        Self { kind: Tiny::Qwen35, decision: Some(kind), ..Self::default() }
    }

    pub fn chat_template(self, source: Option<&str>) -> Self {
        Self { chat_template: source.map(String::from), ..self }
    }

    /// Makes a token of each of these words.
    pub fn with_words(self, words: &[String]) -> Self {
        Self { words: words.to_vec(), ..self }
    }

    /// Has this token leave numbers that are not finite in the cache.
    pub fn overflowing_at(self, token: &str) -> Self {
        Self { overflowing: Some(token.into()), ..self }
    }

    /// Adds or replaces a GGUF key.
    pub fn metadata(mut self, key: &str, value: impl Into<GgufValue>) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    /// Writes the file under the target folder, unless it is there, and gives its path.
    pub fn build(&self) -> PathBuf {
        self.draft().save(&self.name())
    }

    fn name(&self) -> String {
        let name = self.decision.map_or(format!("{:?}", self.kind), |kind| kind.to_string());
        format!("tiny-{name}").to_lowercase()
    }

    pub(crate) fn draft(&self) -> Draft {
        let mut vocabulary = match self.has_sentence_piece {
            true => Vocabulary::sentence_piece(),
            false => Vocabulary::byte_level(),
        };
        let rules: Vec<_> = (self.successors.iter())
            .map(|(first, next)| (vocabulary.find_or_add(first), vocabulary.find_or_add(next)))
            .collect();
        self.words.iter().for_each(|word| vocabulary.add_word(word));
        let overflowing = self.overflowing.as_ref().map(|token| vocabulary.find_or_add(token));
        self.decision.inspect(|&kind| decision::add_tokens(kind, &mut vocabulary));
        let mut draft = match self.decision {
            Some(Kind::Laya) => decision::encoder(vocabulary.size()),
            _ => self.kind.draft(TINY, vocabulary.size()),
        };
        self.decision.inspect(|&kind| decision::add_head(kind, &mut draft, &mut vocabulary));
        if let Some(token) = overflowing {
            steering::overflow_at(&mut draft, token);
        }
        if !rules.is_empty() {
            steering::steer(&mut draft, &rules);
        }
        draft.set("general.name", self.name());
        vocabulary.write_to(&mut draft);
        if self.kind == Tiny::Gemma4 {
            draft.set("tokenizer.ggml.model", "gemma4");
            draft.set("tokenizer.ggml.merges", ["▁ t", "▁t h"].map(String::from).to_vec());
        }
        if let Some(source) = &self.chat_template {
            draft.set("tokenizer.chat_template", source.as_str());
        }
        for (key, value) in &self.metadata {
            draft.set(key, value.clone());
        }
        draft
    }
}
