//! The most tokens that a projector makes of an image in one piece, if left to itself.

use super::header::Header;

/// mtmd puts a caller's limit in place of the model's even where that raises it, and has no call
/// that gives the model's. These are the numbers of its `clip.cpp`.
pub(super) fn own_limit(header: &Header) -> Option<usize> {
    let kind = header.text("clip.projector_type").or(header.text("clip.vision.projector_type"))?;
    match kind.as_str() {
        "lfm2" => Some(256),
        "deepseek4v" => Some(384),
        "minimax_m3" => Some(576),
        "pixtral" | "kimivl" => Some(1024),
        "gemma4v" | "gemma4uv" => Some(1120),
        "qwen2vl_merger" | "qwen2.5vl_merger" | "qwen3vl_merger" | "qwen2.5o" | "ling3vl"
        | "kimik25" | "glm4v" | "muse-glimmer" => Some(4096),
        "hunyuanvl" => Some(16_384),
        "youtuvl" => Some(62_500),
        "glm5v" => {
            let number = |name| header.number(&format!("clip.vision.{name}")).map(u64::from);
            let side = number("patch_size")? * number("spatial_merge_size").unwrap_or(2);
            Some(number("image_max_pixels")?.checked_div(side.checked_pow(2)?)? as usize)
        }
        _ => None,
    }
}
