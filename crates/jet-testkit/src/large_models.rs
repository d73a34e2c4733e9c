//! Quantised models with layers of a real size, for timing, and for comparing a GPU with the CPU.

use std::io::{self, Write};

use jet_llama::{GgufWriter, TensorLayout, TensorType};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::draft::Draft;
use crate::tiny::{CHATML, CHATML_WITH_THINKING};
use crate::vocabulary::Vocabulary;

const WIDTH: usize = 2048;
const HEADS: usize = 32;
const EXPERTS: usize = 128;
const EXPERTS_USED: usize = 8;
const EXPERT_WIDTH: usize = 768;
const DENSE_WIDTH: usize = 8192;
const ROWS_AT_A_TIME: usize = 4096;

/// The shape of a large model, and the factors by which its parts scale inputs of unit variance.
#[derive(Clone, Copy, Debug)]
pub struct LargeModel {
    layers: usize,
    head: usize,
    key_heads: usize,
    /// How many of a layer's experts differ, or 0 in a dense model. Copies take as long to multiply
    /// as different ones, and spare minutes here.
    distinct_experts: usize,
    /// Tokens that no text has fill the vocabulary to this size.
    vocabulary: usize,
    layer_type: TensorType,
    table_type: TensorType,
    query_gain: f32,
    mixer_gain: f32,
    feed_forward_gain: f32,
}

/// Writes a few layers of the size of Qwen3-30B-A3B's in Q4_K, about 1.4 GB.
pub fn write_large_experts(out: impl Write) -> io::Result<()> {
    let model = LargeModel {
        distinct_experts: 1,
        table_type: TensorType::Q4K,
        // A text has few distinct bytes, and each alone would always pick the same experts. Sharp
        // attention that outweighs the embeddings sends each occurrence somewhere else.
        query_gain: 4.0,
        mixer_gain: 2.0,
        feed_forward_gain: 1.0,
        // The last layer's experts see only the rows that are read, so fewer layers would time
        // little but attention.
        ..LargeModel::experts(4)
    };
    let mut vocabulary = Vocabulary::byte_level();
    // With answers of one token, a yes-or-no question takes a single pass.
    for answer in ["Yes", "No"] {
        vocabulary.add_word(answer);
    }
    model.write_tensors(out, model.settings(CHATML, &vocabulary), vocabulary.size())
}

impl LargeModel {
    /// The shape of Granite 3.3 2B, which has 40 layers, in Q8_0.
    pub fn dense(layers: usize) -> Self {
        Self {
            layers,
            head: 64,
            key_heads: 8,
            distinct_experts: 0,
            vocabulary: 49_159,
            layer_type: TensorType::Q8_0,
            table_type: TensorType::Q8_0,
            // Sharp enough that the state counts. With more, each layer would magnify the rounding
            // of those before it, and no two devices would agree.
            query_gain: 1.5,
            mixer_gain: 1.0,
            feed_forward_gain: 1.0,
        }
    }

    /// The shape of Qwen3-30B-A3B, which has 48 layers, with those in Q4_K.
    pub fn experts(layers: usize) -> Self {
        Self {
            head: 128,
            key_heads: 4,
            distinct_experts: 4,
            vocabulary: 151_936,
            layer_type: TensorType::Q4K,
            // Rounding often swaps the last chosen expert with the next. Beside stronger attention,
            // that moves an answer little, while a wrong choice of them all still shows.
            query_gain: 2.0,
            mixer_gain: 1.5,
            feed_forward_gain: 0.4,
            ..Self::dense(layers)
        }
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
        let mut draft = self.settings(CHATML_WITH_THINKING, &vocabulary);
        // This splitter takes a known word whole, where merges might cut it another way first.
        draft.set("tokenizer.ggml.pre", "llama-bpe");
        self.write_tensors(out, draft, vocabulary.size())
    }

    fn has_experts(&self) -> bool {
        self.distinct_experts > 0
    }

    fn write_tensors(&self, out: impl Write, draft: Draft, tokens: usize) -> io::Result<()> {
        let tensors = self.plan(tokens);
        let layouts = tensors.iter().map(|(layout, _)| layout.clone());
        let mut writer = GgufWriter::new(out, &draft.metadata, layouts)?;
        let mut random = ChaCha8Rng::seed_from_u64(7);
        for (layout, gain) in &tensors {
            let columns = layout.shape[0];
            let reach = gain * (3.0 / columns as f32).sqrt();
            let mut noise = |rows: usize| -> Vec<f32> {
                (0..columns * rows).map(|_| random.random_range(-reach..reach)).collect()
            };
            match layout.shape[1..] {
                [] => writer.write_rows(&vec![*gain; columns])?,
                [rows] => (0..rows).step_by(ROWS_AT_A_TIME).try_for_each(|done| {
                    writer.write_rows(&noise(ROWS_AT_A_TIME.min(rows - done)))
                })?,
                [rows, ..] => (0..self.distinct_experts).try_for_each(|_| {
                    writer.repeat_rows(&noise(rows), EXPERTS / self.distinct_experts)
                })?,
            }
        }
        writer.finish().map(drop)
    }

    fn settings(&self, chat_template: &str, vocabulary: &Vocabulary) -> Draft {
        let architecture = if self.has_experts() { "qwen3moe" } else { "qwen3" };
        let mut draft = Draft::new(architecture);
        let common = [
            ("block_count", self.layers),
            ("context_length", 32_768),
            ("embedding_length", WIDTH),
            ("attention.head_count", HEADS),
            ("attention.head_count_kv", self.key_heads),
            ("attention.key_length", self.head),
            ("attention.value_length", self.head),
        ];
        let own: &[_] = if self.has_experts() {
            &[
                ("expert_count", EXPERTS),
                ("expert_used_count", EXPERTS_USED),
                ("expert_feed_forward_length", EXPERT_WIDTH),
                ("feed_forward_length", EXPERTS_USED * EXPERT_WIDTH),
            ]
        } else {
            &[("feed_forward_length", DENSE_WIDTH)]
        };
        draft.set_sizes(architecture, &common);
        draft.set_sizes(architecture, own);
        draft.set(&format!("{architecture}.attention.layer_norm_rms_epsilon"), 1e-6f32);
        draft.set("tokenizer.chat_template", chat_template);
        vocabulary.write_to(&mut draft);
        draft
    }

    /// Each tensor, and the factor by which it scales inputs of unit variance.
    fn plan(&self, vocabulary_size: usize) -> Vec<(TensorLayout, f32)> {
        let tensor = |name: &str, shape: &[usize], gain| {
            // As llama.cpp's quantiser leaves them.
            let kind = if shape.len() == 1 || name.ends_with("ffn_gate_inp") {
                TensorType::F32
            } else if name.starts_with("blk.") {
                self.layer_type
            } else {
                self.table_type
            };
            (TensorLayout { name: format!("{name}.weight"), shape: shape.into(), kind }, gain)
        };
        let attention: [(_, &[usize], _); 8] = [
            ("attn_norm", &[WIDTH], 1.0),
            ("attn_q", &[WIDTH, HEADS * self.head], 1.0),
            ("attn_k", &[WIDTH, self.key_heads * self.head], 1.0),
            ("attn_v", &[WIDTH, self.key_heads * self.head], 1.0),
            ("attn_q_norm", &[self.head], self.query_gain),
            ("attn_k_norm", &[self.head], 1.0),
            ("attn_output", &[HEADS * self.head, WIDTH], self.mixer_gain),
            ("ffn_norm", &[WIDTH], 1.0),
        ];
        let feed_forward: &[(_, &[usize], _)] = if self.has_experts() {
            &[
                ("ffn_gate_inp", &[WIDTH, EXPERTS], 1.0),
                ("ffn_gate_exps", &[WIDTH, EXPERT_WIDTH, EXPERTS], 1.0),
                ("ffn_up_exps", &[WIDTH, EXPERT_WIDTH, EXPERTS], 1.0),
                ("ffn_down_exps", &[EXPERT_WIDTH, WIDTH, EXPERTS], self.feed_forward_gain),
            ]
        } else {
            &[
                ("ffn_gate", &[WIDTH, DENSE_WIDTH], 1.0),
                ("ffn_up", &[WIDTH, DENSE_WIDTH], 1.0),
                ("ffn_down", &[DENSE_WIDTH, WIDTH], self.feed_forward_gain),
            ]
        };
        let mut tensors =
            vec![tensor("token_embd", &[WIDTH, vocabulary_size], (WIDTH as f32).sqrt())];
        for layer in 0..self.layers {
            for &(part, shape, gain) in attention.iter().chain(feed_forward) {
                tensors.push(tensor(&format!("blk.{layer}.{part}"), shape, gain));
            }
        }
        tensors.push(tensor("output_norm", &[WIDTH], 1.0));
        tensors.push(tensor("output", &[WIDTH, vocabulary_size], 1.0));
        tensors
    }
}
