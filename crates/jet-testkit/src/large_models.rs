//! Quantised models with layers of a real size, for timing, and for comparing a GPU with the CPU.

use std::io::{self, Write};

use jet_llama::{GgufWriter, TensorLayout, TensorType};

use crate::architectures::Tiny;
use crate::draft::Draft;
use crate::sizes::{Sizes, TINY};
use crate::tiny::{CHATML, CHATML_WITH_THINKING};
use crate::vocabulary::Vocabulary;

const ROWS_AT_A_TIME: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct LargeModel {
    kind: Tiny,
    sizes: Sizes,
    /// How many of a layer's experts differ. Copies take as long to multiply as different ones, and
    /// spare minutes here.
    distinct_experts: usize,
    /// Tokens that no text has fill the vocabulary to this size.
    vocabulary: usize,
    expert_type: TensorType,
    layer_type: TensorType,
}

impl LargeModel {
    /// The shape of Granite 3.3 2B, which has 40 layers, in Q8_0.
    pub fn dense(layers: usize) -> Self {
        let sizes = Sizes {
            layers,
            context: 32_768,
            width: 2048,
            inner: 8192,
            heads: 32,
            key_heads: 8,
            // With more, each layer would magnify the rounding of those before it, and no two
            // devices would agree.
            mixer_gain: 1.0,
            router_gain: 1.0,
            ..TINY
        };
        let (expert_type, layer_type) = (TensorType::Q8_0, TensorType::Q8_0);
        Self {
            kind: Tiny::Qwen3,
            sizes,
            distinct_experts: 1,
            vocabulary: 49_159,
            expert_type,
            layer_type,
        }
    }

    /// The shape of Qwen3-30B-A3B, which has 48 layers, with those in Q4_K.
    pub fn experts(layers: usize) -> Self {
        let sizes = Sizes {
            inner: 768,
            head: 128,
            key_heads: 4,
            experts: 128,
            experts_used: 8,
            // Rounding often swaps the last chosen expert with the next. Beside stronger attention,
            // that moves an answer little, while a wrong choice of them all still shows.
            query_gain: 2.0,
            mixer_gain: 1.5,
            feed_forward_gain: 0.4,
            ..Self::dense(layers).sizes
        };
        let (expert_type, layer_type) = (TensorType::Q4K, TensorType::Q4K);
        Self {
            kind: Tiny::Qwen3Moe,
            sizes,
            distinct_experts: 4,
            vocabulary: 151_936,
            expert_type,
            layer_type,
        }
    }

    /// One of the speed benchmark's. Each has four layers, since the last one's feed-forward block
    /// may see only the rows that are read.
    pub fn timed(name: &str) -> Option<Self> {
        let (dense, experts) = (Self::dense(4), Self::experts(4));
        let of_type = |kind| Self { layer_type: kind, ..dense };
        // A text has few distinct bytes, and each alone would always pick the same experts. Sharp
        // attention that outweighs the embeddings sends each occurrence somewhere else.
        let sharp =
            Sizes { query_gain: 4.0, mixer_gain: 2.0, feed_forward_gain: 1.0, ..experts.sizes };
        Some(match name {
            "qwen3-30b-q4_k" => Self { sizes: sharp, distinct_experts: 1, ..experts },
            "gpt-oss-20b-mxfp4" => {
                let sizes = Sizes {
                    window: 128,
                    width: 2880,
                    inner: 2880,
                    head: 64,
                    heads: 64,
                    key_heads: 8,
                    experts: 32,
                    experts_used: 4,
                    ..sharp
                };
                Self { kind: Tiny::GptOss, sizes, expert_type: TensorType::MXFP4, ..dense }
            }
            "qwen3.5-4b-q8_0" => {
                let sizes = Sizes {
                    period: 4,
                    width: 2560,
                    inner: 9216,
                    head: 256,
                    heads: 16,
                    key_heads: 4,
                    state_head: 128,
                    state_heads: 32,
                    state_key_heads: 16,
                    ..dense.sizes
                };
                Self { kind: Tiny::Qwen35, sizes, ..dense }
            }
            "dense-2b-iq4_xs" => of_type(TensorType::IQ4XS),
            "dense-2b-iq4_nl" => of_type(TensorType::IQ4NL),
            "dense-2b-q3_k" => of_type(TensorType::Q3K),
            _ => return None,
        })
    }

    /// Writes a model whose tokens are bytes, and whose vocabulary takes no time.
    pub fn write_bare(&self, out: impl Write) -> io::Result<()> {
        let mut vocabulary = Vocabulary::byte_level();
        // With answers of one token, a yes-or-no question takes a single pass.
        for answer in ["Yes", "No"] {
            vocabulary.add_word(answer);
        }
        self.write_tensors(out, self.draft(CHATML, &vocabulary))
    }

    /// Writes a model that can think. Each of `words` is one token, so that a text of them has about
    /// as many tokens as in a real model.
    pub fn write<'a>(
        &self,
        out: impl Write,
        words: impl IntoIterator<Item = &'a str>,
    ) -> io::Result<()> {
        let mut vocabulary = Vocabulary::byte_level();
        words.into_iter().for_each(|word| vocabulary.add_word(word));
        vocabulary.fill_to(self.vocabulary);
        let mut draft = self.draft(CHATML_WITH_THINKING, &vocabulary);
        // This splitter takes a known word whole, where merges might cut it another way first.
        draft.set("tokenizer.ggml.pre", "llama-bpe");
        self.write_tensors(out, draft)
    }

    fn draft(&self, chat_template: &str, vocabulary: &Vocabulary) -> Draft {
        let mut draft = self.kind.draft(self.sizes, vocabulary.size());
        draft.set("tokenizer.chat_template", chat_template);
        vocabulary.write_to(&mut draft);
        draft
    }

    /// As llama.cpp's quantiser leaves it.
    fn type_of(&self, TensorLayout { name, shape, .. }: &TensorLayout) -> TensorType {
        let stays = [".bias", "ffn_gate_inp.weight", "ssm_conv1d.weight"];
        match shape.len() {
            _ if stays.iter().any(|ending| name.ends_with(ending)) => TensorType::F32,
            1 => TensorType::F32,
            3 => self.expert_type,
            _ if name.starts_with("blk.") => self.layer_type,
            _ => TensorType::Q8_0,
        }
    }

    fn write_tensors(&self, out: impl Write, mut draft: Draft) -> io::Result<()> {
        let layouts = draft.tensors.iter().map(|it| &it.layout);
        let layouts = layouts.map(|it| TensorLayout { kind: self.type_of(it), ..it.clone() });
        let mut writer = GgufWriter::new(out, &draft.metadata, layouts)?;
        for tensor in &draft.tensors {
            let mut draw = |rows| tensor.draw(tensor.layout.shape[0] * rows, &mut draft.random);
            match tensor.layout.shape[1..] {
                [] => writer.write_rows(&draw(1))?,
                [rows] => (0..rows).step_by(ROWS_AT_A_TIME).try_for_each(|done| {
                    writer.write_rows(&draw(ROWS_AT_A_TIME.min(rows - done)))
                })?,
                [rows, experts, ..] => (0..self.distinct_experts).try_for_each(|_| {
                    writer.repeat_rows(&draw(rows), experts / self.distinct_experts)
                })?,
            }
        }
        writer.finish().map(drop)
    }
}
