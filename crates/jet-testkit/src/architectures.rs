//! The settings and tensors that llama.cpp expects of each architecture.

use crate::deepseek4;
use crate::draft::Draft;
use crate::sizes::Sizes;

const CONVOLUTION: usize = 4;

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
    /// The same two layers with attention sinks, YaRN, and experts that have biases.
    GptOss,
    /// Llama with a SentencePiece vocabulary, which adds a BOS and a leading space.
    SentencePiece,
    /// Phi-3, with other position factors beyond 256 tokens.
    LongRope,
    /// Hybrid and sliding-window: a convolution, then a layer with a window of 16 tokens.
    Lfm2,
    /// Compressed attention, with a cache of its own for each sequence.
    DeepSeek4,
    /// As `Gemma3`, with SentencePiece's tokens joined by merges.
    Gemma4,
}

impl Tiny {
    /// Those that see a whole prompt and attend on Jet's kernels. `Gemma4` would add nothing.
    pub const ALL: [Self; 8] = [
        Self::Llama,
        Self::Qwen3,
        Self::Qwen3Moe,
        Self::Qwen35,
        Self::Gemma3,
        Self::GptOss,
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
            Self::Gemma4 => "gemma4",
            Self::GptOss => "gpt-oss",
            Self::LongRope => "phi3",
            Self::Lfm2 => "lfm2",
            Self::DeepSeek4 => "deepseek4",
        }
    }

    pub(crate) fn draft(self, sizes: Sizes, vocabulary_size: usize) -> Draft {
        let mut draft = Draft::new(self.architecture());
        self.add_settings(sizes, &mut draft);
        // Gemma multiplies its embeddings by the root of the width.
        let gain = if matches!(self, Self::Gemma3 | Self::Gemma4) {
            1.0
        } else {
            (sizes.width as f32).sqrt()
        };
        draft.matrix("token_embd", &[sizes.width, vocabulary_size], gain);
        draft.norm(
            if self == Self::Lfm2 { "token_embd_norm" } else { "output_norm" },
            sizes.width,
            1.0,
        );
        draft.matrix("output", &[sizes.width, vocabulary_size], 1.0);
        if self == Self::DeepSeek4 {
            deepseek4::add_layers(&mut draft);
            return draft;
        }
        if self == Self::LongRope {
            draft.noise("rope_factors_short.weight", &[sizes.head / 2], 1.1, 0.05);
            draft.noise("rope_factors_long.weight", &[sizes.head / 2], 4.0, 1.0);
        }
        if self == Self::Gemma4 {
            draft.noise("rope_freqs.weight", &[sizes.head / 2], 1.1, 0.05);
        }
        for layer in 0..sizes.layers {
            let block = format!("blk.{layer}");
            for norm in self.layer_norms() {
                draft.norm(&format!("{block}.{norm}"), sizes.width, 1.0);
            }
            match (self, (layer + 1) % sizes.period) {
                (Self::Qwen35, 1..) => add_delta_net(sizes, &mut draft, &block),
                (Self::Lfm2, 1..) => add_convolution(sizes, &mut draft, &block),
                _ => self.add_attention(sizes, &mut draft, &block),
            }
            self.add_feed_forward(sizes, &mut draft, &block);
        }
        draft
    }

    fn add_settings(self, sizes: Sizes, draft: &mut Draft) {
        let prefix = self.architecture();
        let common = [
            ("context_length", sizes.context),
            ("embedding_length", sizes.width),
            ("feed_forward_length", sizes.inner),
            ("block_count", sizes.layers),
            ("attention.head_count", sizes.heads),
            ("attention.head_count_kv", sizes.key_heads),
            ("attention.key_length", sizes.head),
            ("attention.value_length", sizes.head),
        ];
        let own: &[_] = match self {
            Self::GptOss => &[
                ("attention.sliding_window", sizes.window),
                ("rope.scaling.original_context_length", sizes.context / 32),
            ],
            Self::Qwen35 => &[
                ("full_attention_interval", sizes.period),
                ("rope.dimension_count", (sizes.head / 2).min(64)),
                ("ssm.conv_kernel", CONVOLUTION),
                ("ssm.inner_size", sizes.state_head * sizes.state_heads),
                ("ssm.state_size", sizes.state_head),
                ("ssm.time_step_rank", sizes.state_heads),
                ("ssm.group_count", sizes.state_key_heads),
            ],
            Self::Gemma3 => &[
                ("attention.sliding_window", sizes.window),
                ("attention.sliding_window_pattern", sizes.period),
            ],
            Self::Gemma4 => &[
                ("attention.sliding_window", sizes.window),
                ("attention.key_length_swa", sizes.head),
                ("attention.value_length_swa", sizes.head),
                ("embedding_length_per_layer_input", 0),
            ],
            Self::LongRope => &[("rope.scaling.original_context_length", 256)],
            Self::Lfm2 => {
                &[("attention.sliding_window", sizes.window), ("shortconv.l_cache", CONVOLUTION)]
            }
            _ => &[],
        };
        draft.set_sizes(prefix, &common);
        draft.set_sizes(prefix, own);
        if self.has_experts() {
            let experts = [
                ("expert_count", sizes.experts),
                ("expert_used_count", sizes.experts_used),
                ("expert_feed_forward_length", sizes.inner),
            ];
            draft.set_sizes(prefix, &experts);
        }
        if self == Self::GptOss {
            draft.set("gpt-oss.rope.scaling.type", "yarn");
            draft.set("gpt-oss.rope.scaling.factor", 32f32);
        }
        draft.set(&format!("{prefix}.attention.layer_norm_rms_epsilon"), 1e-6f32);
        draft.set(&format!("{prefix}.rope.freq_base"), 10_000f32);
        if self == Self::Qwen35 {
            draft.set("qwen35.rope.dimension_sections", vec![6, 5, 5, 0]);
        }
        if self == Self::Gemma4 {
            draft.set("gemma4.attention.sliding_window_pattern", vec![1, 0]);
        }
        if self == Self::Lfm2 {
            draft.set("lfm2.attention.head_count_kv", vec![0, 1]);
        }
    }

    fn has_experts(self) -> bool {
        matches!(self, Self::Qwen3Moe | Self::GptOss)
    }

    fn layer_norms(self) -> &'static [&'static str] {
        match self {
            Self::Qwen35 | Self::GptOss => &["attn_norm", "post_attention_norm"],
            Self::Gemma3 | Self::Gemma4 => {
                &["attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm"]
            }
            _ => &["attn_norm", "ffn_norm"],
        }
    }

    fn add_attention(self, sizes: Sizes, draft: &mut Draft, block: &str) {
        let Sizes { width, head, query_gain, .. } = sizes;
        let (values, keys) = (sizes.heads * head, sizes.key_heads * head);
        // Qwen3.5 keeps an output gate beside each query.
        let queries = if self == Self::Qwen35 { 2 * values } else { values };
        // YaRN lengthens both queries and keys.
        let gain = if self == Self::GptOss { query_gain / 2.0 } else { query_gain };
        self.add_matrix(draft, &format!("{block}.attn_q"), &[width, queries], gain);
        self.add_matrix(draft, &format!("{block}.attn_k"), &[width, keys], 1.0);
        self.add_matrix(draft, &format!("{block}.attn_v"), &[width, keys], 1.0);
        self.add_matrix(draft, &format!("{block}.attn_output"), &[values, width], sizes.mixer_gain);
        if self == Self::GptOss {
            draft.noise(&format!("{block}.attn_sinks.weight"), &[sizes.heads], 2.0, 1.0);
        } else if !["llama", "phi3"].contains(&self.architecture()) {
            draft.norm(&format!("{block}.attn_q_norm"), head, query_gain);
            draft.norm(&format!("{block}.attn_k_norm"), head, 1.0);
        }
    }

    fn add_matrix(self, draft: &mut Draft, name: &str, shape: &[usize], gain: f32) {
        draft.matrix(name, shape, gain);
        if self == Self::GptOss {
            draft.noise(&format!("{name}.bias"), &shape[1..], 0.0, 0.1);
        }
    }

    fn add_feed_forward(self, sizes: Sizes, draft: &mut Draft, block: &str) {
        let Sizes { width, inner, experts, .. } = sizes;
        if self == Self::LongRope {
            // The gate is the first half of this matrix.
            draft.matrix(&format!("{block}.ffn_up"), &[width, 2 * inner], 1.0);
            return draft.matrix(&format!("{block}.ffn_down"), &[inner, width], 1.0);
        }
        for (part, from, to, gain) in [
            ("gate", width, inner, 1.0),
            ("up", width, inner, 1.0),
            ("down", inner, width, sizes.feed_forward_gain),
        ] {
            let name = format!("{block}.ffn_{part}");
            match self.has_experts() {
                true => self.add_matrix(draft, &format!("{name}_exps"), &[from, to, experts], gain),
                false => draft.matrix(&name, &[from, to], gain),
            }
        }
        if self.has_experts() {
            let name = format!("{block}.ffn_gate_inp");
            self.add_matrix(draft, &name, &[width, experts], sizes.router_gain);
        }
    }
}

fn add_delta_net(sizes: Sizes, draft: &mut Draft, block: &str) {
    let Sizes { width, state_head: head, state_heads: heads, .. } = sizes;
    let mixed = head * (2 * sizes.state_key_heads + heads);
    draft.matrix(&format!("{block}.attn_qkv"), &[width, mixed], 1.0);
    draft.matrix(&format!("{block}.attn_gate"), &[width, heads * head], 1.0);
    draft.matrix(&format!("{block}.ssm_conv1d"), &[CONVOLUTION, mixed], 1.0);
    draft.matrix(&format!("{block}.ssm_alpha"), &[width, heads], 1.0);
    draft.matrix(&format!("{block}.ssm_beta"), &[width, heads], 1.0);
    draft.noise(&format!("{block}.ssm_dt.bias"), &[heads], 0.0, 0.1);
    // A slow decay, so that the state still holds the start of a prompt at its end.
    draft.noise(&format!("{block}.ssm_a"), &[heads], -0.005, 0.001);
    draft.norm(&format!("{block}.ssm_norm"), head, 1.0);
    draft.matrix(&format!("{block}.ssm_out"), &[heads * head, width], sizes.mixer_gain / 2.0);
}

fn add_convolution(sizes: Sizes, draft: &mut Draft, block: &str) {
    draft.matrix(&format!("{block}.shortconv.in_proj"), &[sizes.width, 3 * sizes.width], 1.0);
    draft.matrix(&format!("{block}.shortconv.conv"), &[CONVOLUTION, sizes.width], 1.0);
    draft.matrix(&format!("{block}.shortconv.out_proj"), &[sizes.width, sizes.width], 1.0);
}
