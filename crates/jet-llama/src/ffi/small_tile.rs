//! Lets SmolVLM make fewer tokens of an image than its one size of tile does. A limit of 36 tokens
//! gives a tile of 384 pixels a side, and 16 one of 256.
//!
//! mtmd takes the tile's size and its position embeddings from the projector's file, so it is given
//! a copy of that file with a smaller tile, which has the top left corner of those embeddings.
//! Embeddings sampled from all over the large tile would make neighbouring patches seem far apart,
//! and the model could no longer read printed text.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use tempfile::TempPath;

use super::gguf::padding;
use super::header::Header;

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
    let mut new_header = header.without_tensors();
    for key in [SIDE, "clip.vision.preproc_image_size"] {
        new_header.set(key, &side.into())?;
    }
    for mut tensor in header.tensors() {
        if tensor.name == POSITIONS {
            tensor.shape[1] = kept.len() as i64;
        }
        new_header.add(tensor.name, tensor.kind, tensor.shape)?;
    }
    let (mut source, copy) = (File::open(path)?, tempfile::NamedTempFile::new()?);
    let mut out = BufWriter::new(copy.as_file());
    out.write_all(&new_header.to_bytes())?;
    for tensor in header.tensors() {
        let (rows, row_bytes) = match tensor.name == POSITIONS {
            true => (kept, tensor.bytes / tensor.shape[1] as u64),
            false => (&[0][..], tensor.bytes),
        };
        for row in rows {
            source.seek(SeekFrom::Start(tensor.offset + row * row_bytes))?;
            if io::copy(&mut (&source).take(row_bytes), &mut out)? < row_bytes {
                return Err(io::Error::other("the file is cut short"));
            }
        }
        out.write_all(&vec![0; padding(rows.len() as u64 * row_bytes) as usize])?;
    }
    out.into_inner()?;
    Ok(copy.into_temp_path())
}
