//! Lets SmolVLM make fewer tokens of an image than its one size of tile does. A limit of 36 tokens
//! gives a tile of 384 pixels a side, and 16 one of 256.
//!
//! mtmd takes the tile's size and its position embeddings from the projector's file, so it is given
//! a copy of that file with a smaller tile, which has the top left corner of those embeddings.
//! Embeddings sampled from all over the large tile would make neighbouring patches seem far apart,
//! and the model could no longer read printed text.

use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::Path;

use tempfile::TempPath;

use super::header::Header;
use crate::GgufCopy;

const SIDE: &str = "clip.vision.image_size";
const POSITIONS: &std::ffi::CStr = c"v.position_embd.weight";

/// The side in pixels of the largest tile that makes at most `max_tokens`, if the projector's own
/// makes more, and the rows of the position embeddings that it keeps.
pub(super) fn choose(header: &Header, max_tokens: usize) -> Option<(u32, Vec<u64>)> {
    if header.text("clip.projector_type")? != "idefics3" || header.has("general.alignment") {
        return None;
    }
    let patch = header.number("clip.vision.patch_size")?;
    let merged = header.number("clip.vision.projector.scale_factor")?;
    let patches = u32::try_from(max_tokens.isqrt()).ok()?.checked_mul(merged)?;
    let own_patches = header.number(SIDE)?.checked_div(patch)?;
    let has_a_row_for_each_patch = header.tensors().any(|tensor| {
        tensor.name == POSITIONS
            && tensor.shape[1..] == [i64::from(own_patches).saturating_pow(2), 1, 1]
    });
    let (new, own) = (u64::from(patches), u64::from(own_patches));
    let rows = (0..new).flat_map(|y| (0..new).map(move |x| y * own + x));
    ((1..own).contains(&new) && has_a_row_for_each_patch).then(|| (patches * patch, rows.collect()))
}

/// Copies the projector at `path`, whose header this is, with what [`choose`] gave.
pub(super) fn copy(path: &Path, header: &Header, side: u32, kept: &[u64]) -> io::Result<TempPath> {
    let mut copy = GgufCopy::of(header);
    for key in [SIDE, "clip.vision.preproc_image_size"] {
        copy.metadata.set(key, &side.into())?;
    }
    for tensor in copy.tensors.iter_mut().filter(|it| it.name.as_bytes() == POSITIONS.to_bytes()) {
        let Range { start, end } = tensor.ranges[0];
        let row_bytes = (end - start) / tensor.shape[1] as u64;
        let row = |row: &u64| start + row * row_bytes..start + (row + 1) * row_bytes;
        (tensor.ranges, tensor.shape[1]) = (kept.iter().map(row).collect(), kept.len() as i64);
    }
    let file = tempfile::NamedTempFile::new()?;
    copy.write(path, (0, &mut BufWriter::new(file.as_file())), &|_, _| ())?;
    Ok(file.into_temp_path())
}
