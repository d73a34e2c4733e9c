//! The settings and tensors that llama.cpp expects of each architecture.

use crate::deepseek4;
use crate::draft::Draft;
use crate::sizes::{EXPERTS, HEAD, HEADS, INNER, SLIDING_WINDOW, WIDTH};

/// Where an architecture has two kinds of layer, the first is the special one.
const LAYERS: usize = 2;
const CONVOLUTION: usize = 4;

/// Attention sharp enough that single tokens count, and not so sharp that rounding does.
const QUERY_GAIN: f32 = 1.5;
/// Makes the history weigh as much as the current token.
const MIXER_GAIN: f32 = 3.0;
/// Rounding can swap the last chosen expert with the next. A decisive router gives it next to no
/// weight, so that the swap does not look like a fault.
const ROUTER_GAIN: f32 = 4.0;

/// The kinds of tiny model. Each was "trained" for a context of 8192 tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tiny {
    #[default]
    Llama,
    Qwen3,
    Qwen3Moe,
    /// Hybrid: a recurrent layer, then an attention layer with M-RoPE.
    Qwen35,
    /// A layer with a window of 16 tokens, then a global one.
    Gemma3,
    /// Llama with a SentencePiece vocabulary, which adds a BOS and a leading space.
    SentencePiece,
    /// Phi-3, with other position factors beyond 256 tokens.
    LongRope,
    /// Hybrid and sliding-window: a convolution, then a layer with a window of 16 tokens.
    Lfm2,
    /// Compressed attention, with a cache of its own for each sequence.
    DeepSeek4,
}

impl Tiny {
    /// All that see a whole prompt and attend on Jet's kernels, which leaves out the last two.
    pub const ALL: [Self; 7] = [
        Self::Llama,
        Self::Qwen3,
        Self::Qwen3Moe,
        Self::Qwen35,
        Self::Gemma3,
        Self::SentencePiece,
        Self::LongRope,
    ];

    fn architecture(self) -> &'static str {
        match self {
            Self::Llama | Self::SentencePiece => "llama",
            Self::Qwen3 => "qwen3",
            Self::Qwen3Moe => "qwen3moe",
            Self::Qwen35 => "qwen35",
            Self::Gemma3 => "gemma3",
            Self::LongRope => "phi3",
            Self::Lfm2 => "lfm2",
            Self::DeepSeek4 => "deepseek4",
        }
    }

    pub(crate) fn draft(self, vocabulary_size: usize) -> Draft {
        let mut draft = Draft::new(self.architecture());
        self.add_settings(&mut draft);
        // Gemma multiplies its embeddings by the root of the width.
        let gain = if self == Self::Gemma3 { 1.0 } else { (WIDTH as f32).sqrt() };
        draft.matrix("token_embd", &[WIDTH, vocabulary_size], gain);
        draft.norm(if self == Self::Lfm2 { "token_embd_norm" } else { "output_norm" }, WIDTH, 1.0);
        draft.matrix("output", &[WIDTH, vocabulary_size], 1.0);
        if self == Self::DeepSeek4 {
            deepseek4::add_layers(&mut draft);
            return draft;
        }
        if self == Self::LongRope {
            draft.noise("rope_factors_short.weight", &[HEAD / 2], 1.1, 0.05);
            draft.noise("rope_factors_long.weight", &[HEAD / 2], 4.0, 1.0);
        }
        for layer in 0..LAYERS {
            let block = format!("blk.{layer}");
            for norm in self.layer_norms() {
                draft.norm(&format!("{block}.{norm}"), WIDTH, 1.0);
            }
            match (self, layer) {
                (Self::Qwen35, 0) => add_delta_net(&mut draft, &block),
                (Self::Lfm2, 0) => add_convolution(&mut draft, &block),
                _ => self.add_attention(&mut draft, &block),
            }
            self.add_feed_forward(&mut draft, &block);
        }
        draft
    }

    fn add_settings(self, draft: &mut Draft) {
        let prefix = self.architecture();
        let common = [
            ("context_length", 8192),
            ("embedding_length", WIDTH),
            ("feed_forward_length", INNER),
            ("block_count", LAYERS),
            ("attention.head_count", HEADS),
            ("attention.head_count_kv", 1),
            ("attention.key_length", HEAD),
            ("attention.value_length", HEAD),
        ];
        let own: &[_] = match self {
            Self::Qwen3Moe => &[
                ("expert_count", EXPERTS),
                ("expert_used_count", EXPERTS - 1),
                ("expert_feed_forward_length", INNER),
            ],
            Self::Qwen35 => &[
                ("full_attention_interval", LAYERS),
                ("rope.dimension_count", HEAD / 2),
                ("ssm.conv_kernel", CONVOLUTION),
                ("ssm.inner_size", WIDTH),
                ("ssm.state_size", HEAD),
                ("ssm.time_step_rank", HEADS),
                ("ssm.group_count", 1),
            ],
            Self::Gemma3 => &[
                ("attention.sliding_window", SLIDING_WINDOW),
                ("attention.sliding_window_pattern", LAYERS),
            ],
            Self::LongRope => &[("rope.scaling.original_context_length", 256)],
            Self::Lfm2 => {
                &[("attention.sliding_window", SLIDING_WINDOW), ("shortconv.l_cache", CONVOLUTION)]
            }
            _ => &[],
        };
        draft.set_sizes(prefix, &common);
        draft.set_sizes(prefix, own);
        draft.set(&format!("{prefix}.attention.layer_norm_rms_epsilon"), 1e-6f32);
        draft.set(&format!("{prefix}.rope.freq_base"), 10_000f32);
        if self == Self::Qwen35 {
            draft.set("qwen35.rope.dimension_sections", vec![6, 5, 5, 0]);
        }
        if self == Self::Lfm2 {
            draft.set("lfm2.attention.head_count_kv", vec![0, 1]);
        }
    }

    fn layer_norms(self) -> &'static [&'static str] {
        match self {
            Self::Qwen35 => &["attn_norm", "post_attention_norm"],
            Self::Gemma3 => &["attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm"],
            _ => &["attn_norm", "ffn_norm"],
        }
    }

    fn add_attention(self, draft: &mut Draft, block: &str) {
        // Qwen3.5 keeps an output gate beside each query.
        let queries = if self == Self::Qwen35 { 2 * WIDTH } else { WIDTH };
        draft.matrix(&format!("{block}.attn_q"), &[WIDTH, queries], QUERY_GAIN);
        draft.matrix(&format!("{block}.attn_k"), &[WIDTH, HEAD], 1.0);
        draft.matrix(&format!("{block}.attn_v"), &[WIDTH, HEAD], 1.0);
        draft.matrix(&format!("{block}.attn_output"), &[WIDTH, WIDTH], MIXER_GAIN);
        if !["llama", "phi3"].contains(&self.architecture()) {
            draft.norm(&format!("{block}.attn_q_norm"), HEAD, QUERY_GAIN);
            draft.norm(&format!("{block}.attn_k_norm"), HEAD, 1.0);
        }
    }

    fn add_feed_forward(self, draft: &mut Draft, block: &str) {
        if self == Self::LongRope {
            // The gate is the first half of this matrix.
            draft.matrix(&format!("{block}.ffn_up"), &[WIDTH, 2 * INNER], 1.0);
            return draft.matrix(&format!("{block}.ffn_down"), &[INNER, WIDTH], 1.0);
        }
        for (part, from, to) in
            [("gate", WIDTH, INNER), ("up", WIDTH, INNER), ("down", INNER, WIDTH)]
        {
            if self == Self::Qwen3Moe {
                draft.matrix(&format!("{block}.ffn_{part}_exps"), &[from, to, EXPERTS], 1.0);
            } else {
                draft.matrix(&format!("{block}.ffn_{part}"), &[from, to], 1.0);
            }
        }
        if self == Self::Qwen3Moe {
            draft.matrix(&format!("{block}.ffn_gate_inp"), &[WIDTH, EXPERTS], ROUTER_GAIN);
        }
    }
}

fn add_delta_net(draft: &mut Draft, block: &str) {
    let mixed = 2 * HEAD + WIDTH;
    draft.matrix(&format!("{block}.attn_qkv"), &[WIDTH, mixed], 1.0);
    draft.matrix(&format!("{block}.attn_gate"), &[WIDTH, WIDTH], 1.0);
    draft.matrix(&format!("{block}.ssm_conv1d"), &[CONVOLUTION, mixed], 1.0);
    draft.matrix(&format!("{block}.ssm_alpha"), &[WIDTH, HEADS], 1.0);
    draft.matrix(&format!("{block}.ssm_beta"), &[WIDTH, HEADS], 1.0);
    draft.noise(&format!("{block}.ssm_dt.bias"), &[HEADS], 0.0, 0.1);
    // A slow decay, so that the state still holds the start of a prompt at its end.
    draft.noise(&format!("{block}.ssm_a"), &[HEADS], -0.005, 0.001);
    draft.norm(&format!("{block}.ssm_norm"), HEAD, 1.0);
    draft.matrix(&format!("{block}.ssm_out"), &[WIDTH, WIDTH], MIXER_GAIN / 2.0);
}

fn add_convolution(draft: &mut Draft, block: &str) {
    draft.matrix(&format!("{block}.shortconv.in_proj"), &[WIDTH, 3 * WIDTH], 1.0);
    draft.matrix(&format!("{block}.shortconv.conv"), &[CONVOLUTION, WIDTH], 1.0);
    draft.matrix(&format!("{block}.shortconv.out_proj"), &[WIDTH, WIDTH], 1.0);
}
