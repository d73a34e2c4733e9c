//! The layers of a tiny DeepSeek V4, which share next to nothing with other architectures'.

use crate::draft::Draft;
use crate::sizes::{EXPERTS, HEAD, HEADS, INNER, SLIDING_WINDOW, WIDTH};

/// For each layer, how many tokens become one compressed cell. llama.cpp knows only these two.
const RATIOS: [usize; 2] = [4, 128];
/// The copies of the residual stream.
const STREAMS: usize = 4;
const RANK: usize = 64;
/// llama.cpp divides by zero if this is the size of the other heads.
const INDEXER_HEAD: usize = 2 * HEAD;

pub(crate) fn add_layers(draft: &mut Draft) {
    add_settings(draft);
    add_stream_mixer(draft, "output_hc", STREAMS, 1);
    for (layer, ratio) in RATIOS.into_iter().enumerate() {
        let block = format!("blk.{layer}");
        for part in ["attn", "ffn"] {
            draft.norm(&format!("{block}.{part}_norm"), WIDTH, 1.0);
            add_stream_mixer(draft, &format!("{block}.hc_{part}"), (2 + STREAMS) * STREAMS, 3);
        }
        add_attention(draft, &block, ratio);
        add_experts(draft, &block);
    }
}

fn add_settings(draft: &mut Draft) {
    let sizes = [
        ("rope.dimension_count", HEAD / 2),
        ("attention.q_lora_rank", RANK),
        ("attention.sliding_window", SLIDING_WINDOW),
        ("attention.indexer.head_count", HEADS),
        ("attention.indexer.key_length", INDEXER_HEAD),
        // More than a test's prompt has, so that rounding cannot change which cells are seen.
        ("attention.indexer.top_k", 256),
        ("attention.output_group_count", 1),
        ("attention.output_lora_rank", RANK),
        ("expert_count", EXPERTS),
        ("expert_used_count", EXPERTS),
        ("expert_shared_count", 1),
        ("expert_feed_forward_length", INNER),
        // The root of a softplus.
        ("expert_gating_func", 4),
        ("hyper_connection.count", STREAMS),
        ("hyper_connection.sinkhorn_iterations", 2),
        ("hash_layer_count", 0),
    ];
    draft.set_sizes("deepseek4", &sizes);
    draft.set("deepseek4.attention.compress_ratios", RATIOS.map(|it| it as i32).to_vec());
    draft.set("deepseek4.attention.compress_rope_freq_base", 10_000f32);
    draft.set("deepseek4.expert_weights_scale", 1f32);
    draft.set("deepseek4.expert_weights_norm", true);
    draft.set("deepseek4.swiglu_clamp_exp", 10f32);
    draft.set("deepseek4.hyper_connection.epsilon", 1e-6f32);
}

fn add_stream_mixer(draft: &mut Draft, name: &str, outputs: usize, scales: usize) {
    draft.matrix(&format!("{name}_fn"), &[STREAMS * WIDTH, outputs], 1.0);
    draft.noise(&format!("{name}_base.weight"), &[outputs], 0.0, 0.1);
    draft.norm(&format!("{name}_scale"), scales, 0.5);
}

fn add_attention(draft: &mut Draft, block: &str, ratio: usize) {
    draft.noise(&format!("{block}.attn_sinks.weight"), &[HEADS], 0.0, 0.1);
    draft.matrix(&format!("{block}.attn_q_a"), &[WIDTH, RANK], 1.0);
    draft.norm(&format!("{block}.attn_q_a_norm"), RANK, 1.0);
    draft.matrix(&format!("{block}.attn_q_b"), &[RANK, WIDTH], 1.0);
    draft.matrix(&format!("{block}.attn_kv"), &[WIDTH, HEAD], 1.0);
    draft.norm(&format!("{block}.attn_kv_a_norm"), HEAD, 1.0);
    draft.matrix(&format!("{block}.attn_output_a"), &[WIDTH, RANK], 1.0);
    draft.matrix(&format!("{block}.attn_output_b"), &[RANK, WIDTH], 4.0);
    add_compressor(draft, &format!("{block}.attn_compressor"), ratio, HEAD);
    if ratio == RATIOS[0] {
        draft.matrix(&format!("{block}.indexer.proj"), &[WIDTH, HEADS], 1.0);
        draft.matrix(&format!("{block}.indexer.attn_q_b"), &[RANK, HEADS * INDEXER_HEAD], 1.0);
        add_compressor(draft, &format!("{block}.indexer_compressor"), ratio, INDEXER_HEAD);
    }
}

fn add_compressor(draft: &mut Draft, name: &str, ratio: usize, head: usize) {
    // Short blocks overlap, so each token goes into two.
    let width = if ratio == RATIOS[0] { 2 * head } else { head };
    draft.matrix(&format!("{name}_kv"), &[WIDTH, width], 1.0);
    draft.matrix(&format!("{name}_gate"), &[WIDTH, width], 1.0);
    draft.matrix(&format!("{name}_ape"), &[width, ratio], 1.0);
    draft.norm(&format!("{name}_norm"), head, 1.0);
}

fn add_experts(draft: &mut Draft, block: &str) {
    draft.matrix(&format!("{block}.ffn_gate_inp"), &[WIDTH, EXPERTS], 1.0);
    draft.noise(&format!("{block}.exp_probs_b.bias"), &[EXPERTS], 0.0, 0.1);
    for (part, from, to) in [("gate", WIDTH, INNER), ("up", WIDTH, INNER), ("down", INNER, WIDTH)] {
        draft.matrix(&format!("{block}.ffn_{part}_exps"), &[from, to, EXPERTS], 1.0);
        draft.matrix(&format!("{block}.ffn_{part}_shexp"), &[from, to], 1.0);
    }
}
