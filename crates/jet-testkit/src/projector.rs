//! One-layer image encoders.

use crate::draft::Draft;
use crate::sizes::WIDTH as TEXT_WIDTH;

const WIDTH: usize = 64;
const INNER: usize = 128;
const PATCH: usize = 16;
const PATCHES_A_SIDE: usize = 8;
/// The side of the square of patches that becomes one token.
const MERGE: usize = 2;

/// The kind that Qwen3.5 and Qwen3.6 use.
pub(crate) fn qwen3_vl() -> Draft {
    // One kernel for each of two video frames; a still image goes through both.
    encoder("qwen3vl_merger", &["v.patch_embd.weight", "v.patch_embd.weight.1"], "mm.0")
}

pub(crate) fn lfm2() -> Draft {
    let mut draft = encoder("lfm2", &["v.patch_embd.weight"], "mm.1");
    draft.set_sizes("clip.vision", &[("projector.scale_factor", MERGE)]);
    draft
}

fn encoder(kind: &str, patch_kernels: &[&str], first_projection: &str) -> Draft {
    let mut draft = Draft::new("clip");
    draft.set("clip.projector_type", kind);
    draft.set("clip.has_vision_encoder", true);
    draft.set("clip.use_gelu", true);
    draft.set("clip.vision.attention.layer_norm_epsilon", 1e-6f32);
    draft.set("clip.vision.image_mean", vec![0.5f32; 3]);
    draft.set("clip.vision.image_std", vec![0.5f32; 3]);
    let sizes = [
        ("embedding_length", WIDTH),
        ("feed_forward_length", INNER),
        ("block_count", 1),
        ("attention.head_count", 1),
        ("projection_dim", TEXT_WIDTH),
        ("image_size", PATCH * PATCHES_A_SIDE),
        ("patch_size", PATCH),
        ("spatial_merge_size", MERGE),
    ];
    draft.set_sizes("clip.vision", &sizes);

    for kernel in patch_kernels {
        draft.noise(kernel, &[PATCH, PATCH, 3, WIDTH], 0.0, 0.03);
    }
    draft.noise("v.patch_embd.bias", &[WIDTH], 0.0, 0.1);
    draft.noise("v.position_embd.weight", &[WIDTH, PATCHES_A_SIDE.pow(2)], 0.0, 0.5);
    for norm in ["v.blk.0.ln1", "v.blk.0.ln2", "v.post_ln"] {
        draft.norm(norm, WIDTH, 1.0);
        draft.noise(&format!("{norm}.bias"), &[WIDTH], 0.0, 0.1);
    }
    let merged = WIDTH * MERGE * MERGE;
    for (name, from, to) in [
        ("v.blk.0.attn_qkv", WIDTH, 3 * WIDTH),
        ("v.blk.0.attn_out", WIDTH, WIDTH),
        ("v.blk.0.ffn_up", WIDTH, INNER),
        ("v.blk.0.ffn_down", INNER, WIDTH),
        (first_projection, merged, merged),
        ("mm.2", merged, TEXT_WIDTH),
    ] {
        draft.matrix(name, &[from, to], 1.0);
        draft.noise(&format!("{name}.bias"), &[to], 0.0, 0.1);
    }
    draft
}
